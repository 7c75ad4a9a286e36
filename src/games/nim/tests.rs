use super::*;
use crate::stop::Stop;
use std::collections::BTreeMap;

type Heaps = Vec<u64>;

const BASES: [&str; 6] = ["2", "3", "4", "2,3", "3,2", "3,2,5"];

fn base(text: &str) -> Base {
    text.parse().unwrap()
}

fn below(corner: &[u64]) -> Vec<Heaps> {
    corner.iter().fold(vec![vec![]], |heads, &most| {
        heads.iter().flat_map(|head| (0..=most).map(move |n| [&head[..], &[n]].concat())).collect()
    })
}

fn after(heaps: &[u64], taken: &[u64]) -> Option<Heaps> {
    heaps.iter().zip(taken).map(|(heap, n)| heap.checked_sub(*n)).collect()
}

fn played_out(corner: &[u64], moves: &[Heaps]) -> BTreeMap<Heaps, u64> {
    let mut values = BTreeMap::new();
    for heaps in below(corner) {
        let left: Vec<u64> =
            moves.iter().filter_map(|c| Some(values[&after(&heaps, c)?])).collect();
        values.insert(heaps, (0..).find(|value| !left.contains(value)).unwrap());
    }
    values
}

fn has_sigma(base: &Base, corner: &[u64], moves: &[Heaps]) -> bool {
    played_out(corner, moves).iter().all(|(heaps, &value)| base.sigma(heaps) == value)
}

fn moves_where(corner: &[u64], test: impl Fn(&[u64]) -> bool) -> Vec<Heaps> {
    below(corner).into_iter().skip(1).filter(|taken| test(taken)).collect()
}

#[test]
fn known_values() {
    assert_eq!(base("2").sigma(&[3, 5, 6]), 0);
    assert_eq!((base("3").sigma(&[4, 4]), base("3").sigma(&[5, 7, 2])), (8, 2));
    assert_eq!(base("2,3").sigma(&[3, 5]), 0);
    assert_eq!(base("3,2,5").sigma(&[16, 27]), 7);
    for (radices, taken, expected) in [
        ("2", &[1, 1][..], (false, false)),
        ("2", &[1, 1, 1], (true, true)),
        ("3", &[1, 2], (false, false)),
        ("3", &[2, 10], (false, true)),
        ("2,3", &[1, 7], (false, true)),
        ("1000", &[MAX_HEAP; 2], (true, true)),
        ("2,1000", &[MAX_HEAP - 1, 1], (false, true)),
    ] {
        let base = base(radices);
        assert_eq!(
            (base.is_in_c_ord(taken), base.is_in_c_max(taken).unwrap()),
            expected,
            "{taken:?}"
        );
    }
    let ternary = base("3");
    assert_eq!(moves_where(&[17, 17], |c| ternary.is_in_c_ord(c)).len(), 243);
    assert_eq!(moves_where(&[17, 17], |c| ternary.is_in_c_max(c).unwrap()).len(), 253);
}

#[test]
fn c_max_matches_its_definition() {
    for base in BASES.map(base) {
        for (corner, reach) in [(&[11, 11][..], &[63, 63][..]), (&[3, 3, 3], &[17, 17, 17])] {
            let board = below(reach);
            for taken in moves_where(corner, |_| true) {
                let changes =
                    |x: &Heaps| after(x, &taken).is_none_or(|y| base.sigma(&y) != base.sigma(x));
                let expected = board.iter().all(changes);
                assert_eq!(base.is_in_c_max(&taken).unwrap(), expected, "{base:?} {taken:?}");
            }
        }
    }
}

#[test]
fn values_and_winning_moves_agree_with_play() {
    for base in BASES.map(base) {
        for corner in [&[13, 19][..], &[4, 6, 7]] {
            assert!(has_sigma(
                &base,
                corner,
                &moves_where(corner, |c| base.is_in_c_max(c).unwrap())
            ));
            let moves = moves_where(corner, |c| base.is_in_c_ord(c));
            let values = played_out(corner, &moves);
            for (heaps, &value) in &values {
                assert_eq!(base.sigma(heaps), value);
                let wins = |c: &&Heaps| after(heaps, c).is_some_and(|left| values[&left] == 0);
                let expected: Vec<Heaps> = moves.iter().filter(wins).cloned().collect();
                assert_eq!(winning_moves(&base, heaps, 2).is_complete, expected.len() <= 2);
                let mut found = winning_moves(&base, heaps, 1000).moves;
                found.sort();
                assert_eq!(found, expected, "{base:?} {heaps:?}");
            }
        }
    }
}

#[test]
fn the_largest_heaps_get_winning_moves() {
    let heaps: Heaps = (0..MAX_HEAPS as u64).map(|n| MAX_HEAP - n * n * n).collect();
    for base in ["3", "1000"].map(base) {
        let WinningMoves { moves, is_complete: complete } = winning_moves(&base, &heaps, 50);
        assert_eq!((moves.len(), complete), (50, false));
        assert!(
            moves
                .iter()
                .all(|c| base.is_in_c_ord(c) && base.sigma(&after(&heaps, c).unwrap()) == 0)
        );
    }
}

#[test]
fn checks_agree_with_play() {
    let mut random = fastrand::Rng::with_seed(1);
    let corner = [5, 6];
    for base in BASES.map(base) {
        let board = NimBoard::new(&base, &corner).unwrap();
        for _ in 0..50 {
            let mut moves = moves_where(&[7, 7], |_| true);
            moves.retain(|c| base.is_in_c_ord(c) != (random.u32(..40) == 0));
            let mut values = played_out(&corner, &moves).into_iter();
            let expected = values.find(|(heaps, value)| base.sigma(heaps) != *value);
            let found = board.check(&moves, &Stop::default()).unwrap();
            assert_eq!(found.map(|found| (found.heaps, found.nim_value)), expected);
        }
    }
}

fn minimal(base: &Base, corner: &[u64]) -> Vec<Vec<Heaps>> {
    let board = NimBoard::new(base, corner).unwrap();
    let found = minimal_games(&board, None, 1000, &Stop::default()).unwrap();
    assert!(found.complete);
    let whole = |further: Vec<&[u64]>| {
        let moves = further.into_iter().map(<[u64]>::to_vec).chain(found.forced.clone());
        BTreeSet::from_iter(moves).into_iter().collect()
    };
    let mut games: Vec<Vec<Heaps>> = found.further().map(whole).collect();
    games.sort();
    games
}

#[test]
fn minimal_games_agree_with_play_on_every_subset() {
    let mut most = 0;
    for (base, corner) in [("3", [3, 4]), ("3", [4, 4]), ("2,3", [3, 3]), ("2,3", [3, 4])] {
        let base = self::base(base);
        // From one heap alone every move is needed, and a move with σ = 0 keeps σ.
        let straight = moves_where(&corner, |c| c.contains(&0));
        let others = moves_where(&corner, |c| !c.contains(&0) && base.sigma(c) != 0);
        let game = |subset: &u32| {
            let chosen = others.iter().enumerate().filter(|(index, _)| subset >> index & 1 == 1);
            Vec::from_iter(BTreeSet::from_iter(chosen.map(|c| c.1).chain(&straight).cloned()))
        };
        let good: Vec<u32> = (0..1 << others.len())
            .filter(|subset| has_sigma(&base, &corner, &game(subset)))
            .collect();
        let is_minimal = |&&a: &&u32| good.iter().all(|&b| b == a || b & !a != 0);
        let mut expected: Vec<Vec<Heaps>> = good.iter().filter(is_minimal).map(game).collect();
        expected.sort();
        assert_eq!(minimal(&base, &corner), expected);
        most = most.max(expected.len());
    }
    assert!(most > 1);
}

#[test]
fn bases_that_end_in_twos_have_one_minimal_game() {
    for first in 2..6 {
        let expected = moves_where(&[15, 15], |c| c.contains(&0) || c[0] + c[1] < first);
        assert_eq!(minimal(&base(&format!("{first},2")), &[15, 15]), [expected]);
    }
}
