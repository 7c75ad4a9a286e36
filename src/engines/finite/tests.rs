use super::kunz::{Kunz, Lane};
use super::vector::Operation;
use super::*;
use crate::format::journal::BY_SYMMETRY;
use crate::testing::{Naive, position, random_finite};
use std::array::from_fn;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

const AMPLE: u64 = 1 << 30;

/// Entry `n` says whether `n` is a gap. The last entry is the largest gap.
type Gaps = Vec<bool>;

fn gaps_of(position: &Position) -> Gaps {
    let semigroup = position.reduced().unwrap();
    (0..=semigroup.frobenius()).map(|n| !semigroup.contains(n)).collect()
}

fn after(gaps: &Gaps, x: usize) -> Gaps {
    assert!(x > 1 && gaps[x], "{x} is not a legal move");
    let mut gaps = gaps.clone();
    (x..gaps.len()).for_each(|n| gaps[n] &= gaps[n - x]);
    gaps.truncate(gaps.iter().rposition(|&is_gap| is_gap).unwrap() + 1);
    gaps
}

/// A journal that checks, by the rules alone, that each member rests on earlier ones.
#[derive(Default)]
struct Proof {
    batches: Mutex<Vec<Batch>>,
    members: Mutex<HashSet<Gaps>>,
}

impl Proof {
    fn append(&self, batch: Batch) -> Result<()> {
        let mut members = self.members.lock();
        batch.for_each(|member| {
            let modulus = member.kunz.len() + 1;
            let is_gap = |n: usize| {
                !n.is_multiple_of(modulus) && n / modulus < member.kunz[n % modulus - 1] as usize
            };
            let bound = modulus * *member.kunz.iter().max().unwrap() as usize;
            let gaps: Gaps = (0..=(0..bound).rfind(|&n| is_gap(n)).unwrap()).map(is_gap).collect();
            for (x, &reply) in (2..gaps.len()).filter(|&n| gaps[n]).zip(member.replies) {
                let child = after(&gaps, x);
                if reply == BY_SYMMETRY {
                    let genus = child.iter().filter(|&&is_gap| is_gap).count();
                    assert!(genus > 1 && 2 * genus == child.len(), "{member:?} after {x}");
                } else {
                    let target = after(&child, reply as usize);
                    assert!(members.contains(&target), "{member:?} after {x}");
                }
            }
            assert!(members.insert(gaps), "{member:?} is journalled twice");
            Ok(())
        })?;
        self.batches.lock().push(batch);
        Ok(())
    }

    /// Solves to the end, and checks that the journal proves the verdict.
    fn solve(&self, engine: &mut FiniteEngine, position: &Position) -> Verdict {
        let verdict = engine.solve(position, &[], &Stop::default(), &|batch| self.append(batch));
        let verdict = verdict.unwrap();
        let proved = match verdict {
            Verdict::P => gaps_of(position),
            Verdict::N(x) => after(&gaps_of(position), x as usize),
        };
        assert!(self.members.lock().contains(&proved), "{position}: {verdict:?}");
        assert_eq!(engine.len(), self.len());
        verdict
    }

    fn len(&self) -> u64 {
        self.members.lock().len() as u64
    }

    fn in_order(&self) -> Vec<Vec<u32>> {
        let mut members = vec![];
        for batch in &*self.batches.lock() {
            let list = |kunz: &[u32]| {
                members.push(kunz.to_vec());
                Ok(())
            };
            batch.for_each_position(list).unwrap();
        }
        members
    }

    fn seal(&self) -> Arc<Table> {
        let (mut draft, file) = (crate::table::Draft::new(0), tempfile::tempfile().unwrap());
        self.batches.lock().iter().for_each(|batch| draft.add(batch).unwrap());
        draft.plan().write(&file, "table".as_ref(), [0; 32], &Stop::default()).unwrap();
        Arc::new(Table::open(&file, "table".as_ref()).unwrap())
    }

    fn reload(&self) -> FiniteEngine {
        let mut engine = engine(AMPLE);
        self.batches.lock().iter().for_each(|batch| engine.load(batch).unwrap());
        assert_eq!(engine.len(), self.len());
        engine
    }
}

fn engine(memory: u64) -> FiniteEngine {
    let pool = crate::pool::Pool::new(memory);
    FiniteEngine::new(pool.borrow(FiniteEngine::least_memory(memory), &Stop::default()).unwrap())
}

/// Each thread has several paths, however small the table.
fn taking_turns(engine: FiniteEngine) -> FiniteEngine {
    FiniteEngine { members_for_turns: 0, ..engine }
}

fn on_threads(threads: usize, test: impl FnOnce() + Send) {
    let budget = crate::budget::Budget { threads, ..crate::budget::Budget::single(AMPLE) };
    budget.thread_pool().unwrap().install(test);
}

/// Every number from `from` on is a member, and so are `numbers`.
fn capped(numbers: &[u32], from: u32) -> Position {
    Position::generated_by(numbers.iter().copied().chain(from..from + numbers[0]))
}

#[test]
fn agrees_with_the_naive_solver() {
    let mut naive = Naive::default();
    for (threads, mut engine) in [(1, engine(AMPLE)), (3, taking_turns(engine(AMPLE)))] {
        on_threads(threads, || {
            let mut random = fastrand::Rng::with_seed(threads as u64);
            let proof = Proof::default();
            for _ in 0..400 {
                let position = random_finite(&mut random, 20, 40);
                let winners = naive.winning_moves(position.generators());
                match proof.solve(&mut engine, &position) {
                    Verdict::P => assert!(winners.is_empty(), "{position}"),
                    Verdict::N(x) => assert!(winners.contains(&x), "{position}: {x}"),
                }
            }
        });
    }
}

#[test]
fn proves_positions_of_every_multiplicity() {
    let mut random = fastrand::Rng::with_seed(3);
    for mut engine in [engine(AMPLE), taking_turns(engine(AMPLE))] {
        let proof = Proof::default();
        for multiplicity in 2..=36 {
            let position = capped(&[multiplicity], multiplicity + random.u32(1..6));
            proof.solve(&mut engine, &position);
        }
        proof.reload();
    }
}

#[test]
fn without_stacks_for_turns_a_thread_searches_on_one_path() {
    let (root, alone, refused) = (position(&[13, 17]), Proof::default(), Proof::default());
    on_threads(1, || {
        let verdict = alone.solve(&mut engine(AMPLE), &root);
        let by_turns = Proof::default();
        by_turns.solve(&mut taking_turns(engine(AMPLE)), &root);
        assert!(by_turns.in_order() != alone.in_order(), "the position is too small for turns");

        crate::testing::Fault::StacksRefused.plant_in_this_thread();
        assert_eq!(refused.solve(&mut taking_turns(engine(AMPLE)), &root), verdict);
    });
    assert!(refused.in_order() == alone.in_order());
}

#[test]
fn proves_positions_whose_counts_exceed_a_byte() {
    on_threads(2, || {
        let (mut engine, proof) = (taking_turns(engine(AMPLE)), Proof::default());
        for k in (253..259).rev() {
            let paired = position(&[4, 6, 4 * k + 1, 4 * k + 3]);
            assert_eq!(proof.solve(&mut engine, &paired), Verdict::P);
        }
        for numbers in [&[6, 9, 1601][..], &[16, 18, 4099], &[20, 22, 6001], &[40, 42, 12001]] {
            let stop = Stop::on_signal(Arc::new(AtomicBool::new(true)));
            let ending = engine.solve(&position(numbers), &[], &stop, &|batch| proof.append(batch));
            assert!(matches!(ending, Ok(_) | Err(Error::Stopped)), "{numbers:?}");
        }
        let mut engine = proof.reload();
        assert_eq!(proof.solve(&mut engine, &position(&[4, 6, 1033])), Verdict::N(1035));
    });
}

#[test]
fn names_a_move_in_symmetric_positions() {
    let (mut engine, proof) = (engine(AMPLE), Proof::default());
    assert_eq!(proof.solve(&mut engine, &position(&[2, 65537])), Verdict::N(3));
    assert_eq!(proof.solve(&mut engine, &position(&[3, 32768])), Verdict::N(2));
    assert_eq!(proof.solve(&mut engine, &position(&[4, 5])), Verdict::N(11));
    assert_eq!(proof.solve(&mut engine, &position(&[2, 3])), Verdict::P);
}

#[test]
fn portable_twin_writes_the_same_journal() {
    fn journal(vectors: impl Vectors) -> Vec<Batch> {
        let (mut engine, batches) = (engine(AMPLE), Mutex::new(vec![]));
        for position in [position(&[9, 11]), capped(&[35], 38), position(&[4, 6, 1101])] {
            let append = |batch| {
                batches.lock().push(batch);
                Ok(())
            };
            engine.solve_with(vectors, &position, &[], &Stop::default(), &append).unwrap();
        }
        batches.into_inner()
    }
    let members = |batches: Vec<Batch>| {
        let mut members = vec![];
        for batch in batches {
            let listed = batch.for_each(|member| {
                members.push([member.kunz.to_vec(), member.replies.to_vec()]);
                Ok(())
            });
            listed.unwrap();
        }
        members
    };
    on_threads(1, || {
        let portable = members(journal(Portable));
        assert!(portable.len() > 300);
        assert!(vector::native().is_none_or(|vectors| members(journal(vectors)) == portable));
    });
}

#[test]
fn vector_instructions_agree_with_their_portable_twin() {
    fn compare<L: Lane, const N: usize>(vectors: impl Vectors, random: &mut fastrand::Rng) {
        let modulus = random.usize(2..=N);
        let mut lane = || L::saturate(random.usize(..1 << 17) >> random.usize(..17));
        let [a, b]: [Kunz<L, N>; 2] = from_fn(|_| Kunz(from_fn(|_| lane())));
        let (values, bound): ([L; 64], L) = (from_fn(|_| lane()), lane());
        for operation in [Operation::Min, Operation::SaturatingAdd] {
            assert!(vectors.zip(operation, a, b) == Portable.zip(operation, a, b));
        }
        assert_eq!(vectors.at_most(&values, bound), Portable.at_most(&values, bound));
        let lanes = from_fn(|_| random.usize(..modulus) as u8);
        assert_eq!(vectors.exceed(a, &lanes, &values), Portable.exceed(a, &lanes, &values));

        let (first, mut order) = (random.usize(..modulus), a);
        for (place, byte) in bytemuck::bytes_of_mut(&mut order).iter_mut().enumerate() {
            *byte = ((place + first * size_of::<L>()) % (modulus * size_of::<L>())) as u8;
        }
        let mut expected = a.0[..modulus].to_vec();
        expected.rotate_left(first);
        assert!(vectors.rotate(a, order, modulus).0[..modulus] == expected);
        assert!(Portable.rotate(a, order, modulus).0[..modulus] == expected);
    }
    let (Some(vectors), mut random) = (vector::native(), fastrand::Rng::with_seed(4)) else {
        return;
    };
    for _ in 0..200 {
        compare::<u8, 16>(vectors, &mut random);
        compare::<u8, 32>(vectors, &mut random);
        compare::<u8, 64>(vectors, &mut random);
        compare::<u16, 16>(vectors, &mut random);
        compare::<u16, 32>(vectors, &mut random);
        compare::<u16, 64>(vectors, &mut random);
    }
}

/// A change in these counts is a change in the search, and must be meant.
#[test]
fn one_table_serves_every_multiplicity() {
    on_threads(1, || {
        let (mut engine, proof) = (engine(AMPLE), Proof::default());
        assert_eq!(proof.solve(&mut engine, &position(&[16, 21, 33, 34])), Verdict::N(30));
        assert_eq!(engine.len(), 11_948);
        // On its way, that search met this position modulo 16.
        let mut engine = proof.reload();
        assert!(matches!(proof.solve(&mut engine, &position(&[7, 16, 33, 34])), Verdict::N(_)));
        assert_eq!(engine.len(), 11_948);
    });
}

#[test]
fn paths_that_take_turns_prove_what_one_path_does_with_little_more() {
    for root in [position(&[16, 21, 33, 34]), position(&[17, 19, 24, 30]), position(&[14, 17])] {
        let (mut verdict, alone) = (Verdict::P, Proof::default());
        on_threads(1, || verdict = alone.solve(&mut engine(AMPLE), &root));
        for threads in [1, 3] {
            on_threads(threads, || {
                let proof = Proof::default();
                assert_eq!(proof.solve(&mut taking_turns(engine(AMPLE)), &root), verdict);
                // One thread takes its turns in a fixed order, so this count does not vary.
                if threads == 1 {
                    let (least, members) = (alone.len(), proof.len());
                    assert!(members != least && members < least * 5 / 4, "{members}, {least}");
                }
            });
        }
    }
}

#[test]
fn resumes_from_its_journal() {
    for threads in [1, 4] {
        on_threads(threads, || {
            let (root, proof) = (position(&[14, 17]), Proof::default());
            let mut stops = 0;
            loop {
                let signal = Arc::new(AtomicBool::new(false));
                let goal = proof.len() + 1000;
                let append = |batch| {
                    proof.append(batch)?;
                    signal.store(proof.len() > goal, Relaxed);
                    Ok(())
                };
                let engine = FiniteEngine { memory: engine(8 << 20).memory, ..proof.reload() };
                let mut engine = if stops % 2 == 0 { taking_turns(engine) } else { engine };
                let ending = engine.solve(&root, &[], &Stop::on_signal(signal.clone()), &append);
                assert_eq!(engine.len(), proof.len());
                match ending {
                    Err(Error::Stopped) => stops += 1,
                    ending => break assert!(ending.is_ok()),
                }
            }
            assert!(stops > 1, "{stops}");
            let before = proof.len();
            proof.solve(&mut proof.reload(), &root);
            assert_eq!(proof.len(), before);
        });
    }
}

#[test]
fn a_failed_journal_loses_nothing() {
    for threads in [1, 4] {
        on_threads(threads, || {
            let (root, proof) = (position(&[14, 17]), Proof::default());
            let (mut engine, calls) = (taking_turns(engine(4 << 20)), AtomicUsize::new(0));
            let flaky = |batch| match calls.fetch_add(1, Relaxed) % 5 {
                4 => Err(Error::Disk("full".into())),
                _ => proof.append(batch),
            };
            let mut failures = 0;
            while let Err(error) = engine.solve(&root, &[], &Stop::default(), &flaky) {
                assert!(matches!(error, Error::Disk(_)), "{error}");
                failures += 1;
            }
            assert!(failures > 1 && failures == calls.load(Relaxed) / 5);
            proof.solve(&mut engine, &root);
        });
    }
}

#[test]
fn the_paths_of_many_threads_leave_their_memory_to_a_table_that_must_grow() {
    on_threads(4, || {
        // Twelve paths take 3 MiB, which fits each pool but leaves the table too little.
        for memory in [3400 << 10, 3600 << 10] {
            Proof::default().solve(&mut taking_turns(engine(memory)), &position(&[14, 17]));
        }
    });
}

#[test]
fn a_full_engine_says_so_and_a_new_one_goes_on_from_sealed_tables() {
    let (root, proof, mut tables, mut rounds) = (position(&[14, 17]), Proof::default(), vec![], 0);
    let verdict = loop {
        let mut engine = taking_turns(engine(450 << 10));
        let ending = engine.solve(&root, &tables, &Stop::default(), &|batch| proof.append(batch));
        if !engine.is_out_of_room() {
            break ending.unwrap();
        }
        tables = vec![proof.seal()];
        rounds += 1;
        assert!(rounds < 1000);
    };
    let Verdict::N(x) = verdict else { panic!("it is symmetric") };
    assert!(rounds > 1 && proof.members.lock().contains(&after(&gaps_of(&root), x as usize)));
}

#[test]
fn paths_that_take_turns_go_on_from_sealed_tables() {
    let (root, proof) = (position(&[14, 17]), Proof::default());
    proof.solve(&mut engine(AMPLE), &position(&[14, 17, 25]));
    let (tables, sealed) = ([proof.seal()], proof.len());
    let mut engine = taking_turns(engine(AMPLE));
    let ending = engine.solve(&root, &tables, &Stop::default(), &|batch| proof.append(batch));
    let Ok(Verdict::N(x)) = ending else { panic!("it is symmetric") };
    assert!(sealed > 0 && proof.len() > sealed);
    assert!(proof.members.lock().contains(&after(&gaps_of(&root), x as usize)));
}

#[test]
fn names_its_limits() {
    for numbers in [&[2, 65537][..], &[16, 198, 685], &[64, 65], &[2, 3]] {
        FiniteEngine::accepts(&position(numbers)).unwrap();
    }
    let refusal = |numbers: &[u32]| FiniteEngine::accepts(&position(numbers)).unwrap_err();
    for (numbers, limit) in [
        ([2, 65539], "65535"),
        ([64, 1_999_999_999], "65535"),
        ([65, 66], "64"),
        ([1_999_999_999, 2_000_000_000], "64"),
    ] {
        assert!(matches!(refusal(&numbers), Error::TooLarge(text) if text.contains(limit)));
    }
    assert!(matches!((refusal(&[4, 6]), refusal(&[])), (Error::Input(_), Error::Input(_))));
    let ending = engine(1 << 20).solve(&position(&[64, 1025]), &[], &Stop::default(), &|_| Ok(()));
    assert!(matches!(ending, Err(Error::TooLarge(text)) if text.contains("memory")));
}
