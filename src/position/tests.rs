use super::theorems::*;
use super::*;
use crate::testing::{Naive, position};

fn sums(numbers: &[u32], bound: usize) -> Vec<bool> {
    let mut member = vec![false; bound];
    member[0] = true;
    for n in 1..bound {
        member[n] = numbers.iter().any(|&g| g as usize <= n && member[n - g as usize]);
    }
    member
}

#[test]
fn reads_every_documented_form() {
    for text in [
        "16,26",
        "16 26",
        "{16, 26}",
        "<16,26>",
        "⟨16,26⟩",
        "〈16，26〉",
        "[16;26]",
        "NumericalSemigroup([16,26]);",
        "１６，２６",
        "26,16,16,42,",
        "\"{16,\u{a0}26}\"",
    ] {
        assert_eq!(text.parse::<Position>().unwrap().generators(), [16, 26], "{text}");
    }
    assert_eq!("{}".parse::<Position>().unwrap(), Position::default());
}

#[test]
fn errors_name_the_token() {
    for token in ["0", "1", "-4", "2.5", "1/2", "six", "2⁴", "2000000001", "99999999999999999999"]
    {
        let error = format!("16,{token}").parse::<Position>().unwrap_err().to_string();
        assert!(error.contains(&format!("`{token}`")), "{error}");
    }
    assert!("".parse::<Position>().is_err());
    assert!("{16,26".parse::<Position>().is_err());
}

#[test]
fn minimal_generators_match_a_sieve() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let numbers: Vec<u32> = (0..random.usize(1..7)).map(|_| random.u32(2..60)).collect();
        let member = sums(&numbers, 60);
        let is_minimal = |&n: &usize| member[n] && !(1..n).any(|a| member[a] && member[n - a]);
        let expected: Vec<u32> = (1..60).filter(is_minimal).map(|n| n as u32).collect();
        assert_eq!(position(&numbers).generators(), expected);
    }
}

#[test]
fn large_numbers_are_reduced_too() {
    let (a, b) = (100_000_007, 123_456_789);
    assert_eq!(position(&[a, b, 3 * a + 2 * b, 5 * b + 1]).generators(), [a, b, 5 * b + 1]);
    assert!(is_ender(&position(&[999_999_937, 1_000_000_000])));
    assert!(is_winning_prime(&position(&[999_999_937])));
}

#[test]
fn pairing_matches_its_definition() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut paired = 0;
    for _ in 0..3000 {
        let mut numbers = vec![[8, 8, 8, 4, 6, 2][random.usize(..6)], 12];
        for _ in 0..random.usize(..3) {
            let n = random.u32(2..40);
            numbers.extend([n, if random.bool() && !n.is_multiple_of(4) { mate(n) } else { n }]);
        }
        let member = sums(&numbers, 200);
        let mut pairs = (2..190).filter(|n| n % 4 != 0 || *n == 4);
        let expected = member[8] && pairs.all(|n| member[n as usize] == member[mate(n) as usize]);
        assert_eq!(is_paired(&position(&numbers)), expected, "{numbers:?}");
        paired += usize::from(expected);
    }
    assert!(paired > 100);
    assert!(!is_paired(&position(&[8, 12, 22, 26])));
}

#[test]
fn theorems_agree_with_play_on_finite_positions() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut naive = Naive::default();
    for _ in 0..300 {
        let position = crate::testing::random_finite(&mut random, 12, 40);
        assert!(!is_ender(&position) || !naive.is_p(position.generators()), "{position}");
        assert!(!is_paired(&position) || naive.is_p(position.generators()), "{position}");
    }
}
