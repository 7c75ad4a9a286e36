use super::*;
use crate::format::journal::{BY_SYMMETRY, BatchWriter, Member};
use crate::spill::Room;
use crate::store::Store;
use crate::testing::{Naive, random_finite};
use crate::verify::{ClaimChecker, JournalChecker};

/// Kunz coordinates and replies.
type Members = Vec<(Vec<u32>, Vec<u32>)>;

fn members_of(batches: &[Batch]) -> Members {
    let mut members = vec![];
    for batch in batches {
        let keep = |member: Member<'_>| {
            members.push((member.kunz.to_vec(), member.replies.to_vec()));
            Ok(())
        };
        batch.for_each(keep).unwrap();
    }
    members
}

fn batch(members: &[(Vec<u32>, Vec<u32>)]) -> Batch {
    let mut writer = BatchWriter::default();
    members.iter().for_each(|(kunz, replies)| writer.push(Member { kunz, replies }));
    writer.finish()
}

fn pieces(members: &Members) -> Vec<Piece> {
    members.chunks(7).map(batch).map(Piece::Batch).collect()
}

fn generators(kunz: &[u32]) -> Vec<u32> {
    let m = kunz.len() as u32 + 1;
    (1..).zip(kunz).map(|(residue, gaps)| residue + m * gaps).chain([m]).collect()
}

/// Just the members that a P-position needs.
fn proof(numbers: &[u32]) -> Members {
    let (store, stop, mut needed) =
        (Store::open_scratch(None, None).unwrap(), Stop::default(), vec![]);
    for batch in journal(&mut finite_engine(), numbers) {
        store.add_batch(batch).unwrap();
    }
    let members = NeededMembers::of(&store, &[numbers.to_vec()], MEMORY, &stop).unwrap();
    let mut keep = |batch| {
        needed.push(batch);
        Ok(())
    };
    members.for_each(&store, &stop, &mut keep).unwrap();
    members_of(&needed)
}

fn p_position() -> (Claim, Members) {
    let numbers = [9, 10, 12, 17];
    (claim(&numbers, Step::Journal), proof(&numbers))
}

#[test]
fn true_journals_are_accepted() {
    let (mut random, mut engine) = (fastrand::Rng::with_seed(3), finite_engine());
    let mut batches = journal(&mut engine, &[5, 101, 104]);
    for _ in 0..60 {
        batches.extend(journal(&mut engine, random_finite(&mut random, 11, 60).generators()));
    }
    assert!(members_of(&batches).len() > 300);
    assert_accepted(&any_goal(), &batches.into_iter().map(Piece::Batch).collect::<Vec<_>>());
}

#[test]
fn a_set_with_any_member_dropped_or_moved_to_the_end_is_rejected() {
    let (goal, members) = p_position();
    assert_accepted(&goal, &pieces(&members));
    for place in 0..members.len() {
        let mut forgery = members.clone();
        let member = forgery.remove(place);
        assert_rejected(&goal, &pieces(&forgery), "is not shown P");
        forgery.push(member);
        let whole = [Piece::Batch(batch(&forgery))];
        assert_eq!(rejection(&goal, &whole).is_some(), forgery != members);
    }
}

#[test]
fn seeded_changes_are_accepted_only_if_still_true() {
    let (mut random, mut naive) = (fastrand::Rng::with_seed(4), Naive::default());
    let (_, members) = p_position();
    let mut rejected = 0;
    for _ in 0..600 {
        let mut forgery = members[..random.usize(2..=members.len())].to_vec();
        let (kunz, replies) = forgery.last_mut().unwrap();
        if random.bool() {
            let place = random.usize(..replies.len());
            replies[place] = random.u32(..24);
        } else {
            *random.choice(kunz.iter_mut()).unwrap() += 1;
            replies.insert(random.usize(..=replies.len()), random.u32(..24));
        }
        let (numbers, replies) = (generators(kunz), replies.clone());
        if rejection(&any_goal(), &pieces(&forgery)).is_some() {
            rejected += 1;
            continue;
        }
        let member = position(&numbers);
        assert!(naive.is_p(&numbers));
        for (n, reply) in (2..128).filter(|&n| member.is_legal(n)).zip(replies) {
            let wins = naive.winning_moves(member.adjoin(n).generators());
            assert!(wins.contains(&reply) || reply == BY_SYMMETRY && !wins.is_empty());
        }
    }
    assert!(rejected > 500);
}

#[test]
fn illegal_replies_and_false_symmetry_are_rejected() {
    let two_three = (vec![1], vec![]);
    // {3,4,5} and {2,5} are N, by 2 and by 3.
    for (member, why) in [
        ((vec![1, 1], vec![1]), "the reply 1 to 2 is illegal"),
        ((vec![1, 1], vec![3]), "the reply 3 to 2 is illegal"),
        ((vec![1, 1], vec![2]), "the reply 2 to 2 is illegal"),
        ((vec![2], vec![BY_SYMMETRY]), "the move 3 is not lost by symmetry"),
        ((vec![1, 3], vec![3; 3]), "not closed"),
    ] {
        assert_rejected(&any_goal(), &pieces(&vec![two_three.clone(), member]), why);
    }
}

#[test]
fn a_fault_in_the_finite_search_is_caught() {
    // The search's table is made to hold {3,4,5}, which is N.
    let mut engine = finite_engine();
    engine.load(&batch(&[(vec![1, 1], vec![3])])).unwrap();
    let batches = journal(&mut engine, &[9, 10, 12]);
    assert_rejected(&any_goal(), &pieces(&members_of(&batches)), "no earlier member");
}

#[test]
fn a_batch_that_is_refused_leaves_no_trace() {
    let ((goal, members), stop) = (p_position(), Stop::default());
    let is_known = |journal: &JournalChecker| {
        ClaimChecker::default().check(&goal, &Blocks::default(), journal).is_ok()
    };
    let mut journal = JournalChecker::default();
    let spoilt = batch(&[&members[..], &[(vec![2], vec![2])]].concat());
    assert!(matches!(journal.check(&spoilt, &stop), Err(Error::Rejected(_))));
    assert!(!is_known(&journal));
    journal.recall(&batch(&members)).unwrap();
    assert!(is_known(&journal));

    let no_directory = tempfile::NamedTempFile::new().unwrap();
    let mut cramped = JournalChecker::new(Room {
        memory: 64,
        directory: no_directory.path().into(),
        ..Room::default()
    });
    assert!(matches!(cramped.check(&batch(&members), &stop), Err(Error::Io { .. })));
    assert!(!is_known(&cramped));
}

#[test]
fn a_journal_beyond_the_memory_is_checked_in_files() {
    let ((goal, members), stop) = (p_position(), Stop::default());
    let check = |members: &[_]| -> Result<_> {
        let mut journal = JournalChecker::new(Room {
            memory: 64,
            directory: tempfile::env::temp_dir(),
            ..Room::default()
        });
        members.chunks(3).try_for_each(|members| journal.check(&batch(members), &stop))?;
        ClaimChecker::default().check(&goal, &Blocks::default(), &journal)
    };
    check(&members).unwrap();
    for dropped in 0..members.len() {
        let rest = [&members[..dropped], &members[dropped + 1..]].concat();
        assert!(matches!(check(&rest), Err(Error::Rejected(_))));
    }
}
