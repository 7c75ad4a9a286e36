use super::*;
use crate::campaign::knowledge::cases::{Graph, GraphNode};
use crate::format::claim::{Assumption, Branch, Cases};
use crate::position::Position;
use crate::testing::{Naive, random_finite};
use Step::{Journal, Move, Pairing};

fn branch(assumed: &[(&[u32], bool)], claims: &[(&[u32], Step)]) -> Branch {
    let assumption = |&(name, is_p): &(&[u32], bool)| Assumption { position: name.to_vec(), is_p };
    Branch {
        assumptions: assumed.iter().map(assumption).collect(),
        claims: claims.iter().map(|&(name, step)| claim(name, step)).collect(),
    }
}

/// {12} is N by 6 if {6} is P, and by 8 in any case.
fn twelve() -> Cases {
    let by_eight: [(&[u32], Step); 2] = [(&[8, 12], Pairing), (&[12], Move(8))];
    let branches =
        vec![branch(&[(&[6], false)], &by_eight), branch(&[(&[6], true)], &[(&[12], Move(6))])];
    Cases { position: vec![12], branches }
}

#[track_caller]
fn assert_spoiled(harm: impl FnOnce(&mut Vec<Branch>), why: &str) {
    let mut cases = twelve();
    harm(&mut cases.branches);
    assert_rejected(&claim(&[12], Step::Cases), &[Piece::Cases(cases)], why);
}

#[test]
fn cases_prove_their_position_and_name_the_moves() {
    let (goal, checked) =
        read(&write(&claim(&[12], Step::Cases), &[Piece::Cases(twelve())])).unwrap();
    assert_eq!(checked.conclusions.one_of(&goal), [6, 8]);

    let mut nested = twelve();
    let inner = nested.branches.pop().unwrap();
    for is_p in [true, false] {
        nested.branches.push(inner.clone());
        nested
            .branches
            .last_mut()
            .unwrap()
            .assumptions
            .push(Assumption { position: vec![9], is_p });
    }
    assert_accepted(&goal, &[Piece::Cases(nested.clone())]);
    nested.branches.pop();
    assert_rejected(&goal, &[Piece::Cases(nested)], "a branch is missing");
}

#[test]
fn no_case_may_be_left_out() {
    assert_spoiled(|branches| _ = branches.remove(0), "a branch is missing");
    assert_spoiled(|branches| branches.clear(), "a branch is missing");
    assert_spoiled(|branches| branches[0] = branches[1].clone(), "a branch is missing");
    assert_spoiled(|branches| branches[0].assumptions[0].position = vec![9], "assumes nothing of");
    assert_spoiled(|branches| branches[0].assumptions.clear(), "overlap");
    assert_spoiled(
        |branches| branches[1].assumptions.push(Assumption { position: vec![4], is_p: true }),
        "missing",
    );
    assert_rejected(&claim(&[12], Step::Cases), &[], "no cases are given");
    assert_rejected(&claim(&[24], Step::Cases), &[Piece::Cases(twelve())], "no cases are given");
}

#[test]
fn all_branches_must_prove_the_same() {
    assert_spoiled(|branches| branches[1].claims = vec![claim(&[18], Move(6))], "does not end in");
    assert_spoiled(|branches| branches[1].claims.clear(), "does not end in");
    assert_spoiled(|branches| _ = branches[0].claims.pop(), "does not end in");
}

#[test]
fn nothing_leaks_out_of_a_branch() {
    let other_way = |branches: &mut Vec<Branch>| {
        branches.swap(0, 1);
        branches[1].claims = branches[0].claims.clone();
    };
    assert_spoiled(other_way, "6 leads to {6}, not known to be P");
    assert_spoiled(
        |branches| branches[1].claims = vec![claim(&[12], Move(8))],
        "not known to be P",
    );
    for goal in [claim(&[18], Move(6)), claim(&[8], Move(12))] {
        assert_rejected(&goal, &[Piece::Cases(twelve())], "not known to be P");
    }
}

/// What is left undecided of a finite game if some positions have their winning moves hidden, so
/// that they can be shown neither N nor P.
struct Hiding<'a> {
    naive: &'a mut Naive,
    random: &'a mut fastrand::Rng,
    graph: Graph,
    /// Whether it is P, or else its place in the graph.
    seen: std::collections::HashMap<Position, Result<bool, usize>>,
}

impl Hiding<'_> {
    fn visit(&mut self, position: &Position) -> Result<bool, usize> {
        if let Some(&seen) = self.seen.get(position) {
            return seen;
        }
        let mut gaps = Vec::from_iter(position.reduced().unwrap().gaps().skip(1));
        let is_hidden = self.random.u32(..24) == 0;
        if is_hidden {
            let winners = self.naive.winning_moves(position.generators());
            gaps.retain(|n| !winners.contains(n));
        }
        let children = Vec::from_iter(gaps.iter().map(|&n| (n, self.visit(&position.adjoin(n)))));
        let moves =
            Vec::from_iter(children.iter().filter_map(|&(n, child)| Some((n, child.err()?))));
        let seen = if children.iter().any(|(_, child)| *child == Ok(true)) {
            Ok(false)
        } else if moves.is_empty() && !is_hidden {
            Ok(true)
        } else {
            let if_all_lose = (!is_hidden).then_some(Journal);
            self.graph.0.push(GraphNode { position: position.clone(), moves, if_all_lose });
            Err(self.graph.0.len() - 1)
        };
        self.seen.insert(position.clone(), seen);
        seen
    }
}

#[test]
fn nothing_derived_by_cases_is_false_when_winning_moves_are_hidden() {
    let (mut random, mut naive, mut found) = (fastrand::Rng::with_seed(16), Naive::default(), 0);
    for _ in 0..1500 {
        let root = random_finite(&mut random, 8, 19);
        let (graph, seen) = Default::default();
        let mut hiding = Hiding { naive: &mut naive, random: &mut random, graph, seen };
        let _ = hiding.visit(&root);
        let Some(cases) = hiding.graph.find_cases() else { continue };
        found += 1;
        let winners = naive.winning_moves(&cases.position);
        assert!(cases.one_of().iter().any(|n| winners.contains(n)), "{cases:?}");
        let mut is_true = |branch: &&Branch| {
            branch.assumptions.iter().all(|it| naive.is_p(&it.position) == it.is_p)
        };
        let true_branches = Vec::from_iter(cases.branches.iter().filter(&mut is_true));
        assert_eq!(true_branches.len(), 1, "{cases:?}");
        assert!(
            true_branches[0].claims.iter().all(|it| naive.is_p(&it.position) == it.step.proves_p())
        );
    }
    assert!(found >= 10, "{found}");
}
