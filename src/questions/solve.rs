//! Answers one question about one position.

use super::all_moves::MoveLister;
use super::answer::{Answer, Question};
use super::assurance::{Assurance, Checking, MoveList};
use super::steps::{answering, blocked_on, decide_all, establish, limit_reached};
use super::unknown::{describe_unknown, verify_evidence};
use crate::campaign::Campaign;
use crate::campaign::certifier::statements::confirm;
use crate::campaign::knowledge::conditional::Conditional;
use crate::campaign::knowledge::grounds::Ground;
use crate::campaign::knowledge::lookup::outcome_of;
use crate::campaign::knowledge::prospects;
use crate::campaign::status::Finding;
use crate::campaign::task::Stage;
use crate::engines::SegmentId;
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::format::segment::Tail;
use crate::position::{Outcome, Position, theorems};
use crate::stop::Stop;
use crate::store::StoredClaim;
use crate::verify::Statement;
use std::time::Duration;

/// Up to `UNPROVABLE_MOVES` moves, none above `LAST_UNPROVABLE_MOVE`, whose positions no rule could prove P are
/// tried briefly, by cheap ways. The position's own ways have a head start.
const UNPROVABLE_MOVES: usize = 8;
const LAST_UNPROVABLE_MOVE: u32 = 128;
const REFUTING_PRICE: f64 = 4.0;
const REFUTING_TIME: Duration = Duration::from_secs(2);
const HEAD_START: Duration = Duration::from_secs(1);

/// When the time is up, the winning moves found last get this long to be checked.
const LAST_CHECKS: Duration = Duration::from_millis(500);

/// Answers a question. If a limit ends the work, the outcome is unknown, which is no error.
pub fn solve(
    campaign: &mut Campaign,
    position: &Position,
    question: Question,
    stop: &Stop,
) -> Result<Answer> {
    solve_at_price(campaign, position, question, f64::INFINITY, stop)
}

/// As [`solve`], but it tries no way whose price is above `most_price`. With any finite price it also leaves
/// out the far moves of hinges, and so always ends.
pub fn solve_at_price(
    campaign: &mut Campaign,
    position: &Position,
    question: Question,
    most_price: f64,
    stop: &Stop,
) -> Result<Answer> {
    let answer = campaign.recovering(stop, |campaign| {
        Solving { campaign, position, question, most_price, stop }.answer()
    });
    // A limit can end the rebuilding of evicted cells too, which leaves just what the ledger says.
    match limit_reached(answer, stop)? {
        Ok(answer) => Ok(answer),
        Err(limit) => {
            let store = campaign.store();
            let claims = Vec::from_iter(
                Finding::claims_behind(&store.catalogue(), position).into_iter().cloned(),
            );
            let checking = Checking::CutShort { why: limit.clone() };
            let assurance = Assurance::of(store, &claims, &MoveList::NotAskedFor, checking);
            let finding = Finding { verified: assurance.is_verified(), ..Finding::by(&claims) };
            Ok(Answer::new(position, finding, limit).with_evidence(&campaign.knowledge))
        }
    }
}

struct Solving<'a> {
    campaign: &'a mut Campaign,
    position: &'a Position,
    question: Question,
    most_price: f64,
    stop: &'a Stop,
}

impl Solving<'_> {
    fn answer(&mut self) -> Result<Answer> {
        let (position, stop) = (self.position, self.stop);
        if self.campaign.knowledge.outcome_with_cells(position)?.is_some() {
            self.campaign.knowledge.derive_along(std::slice::from_ref(position))?;
        }
        let limit = limit_reached(self.decide_own_position(), stop)?.err();
        let Some(outcome) = self.campaign.knowledge.claimed(position) else {
            return self.answer_as_unknown(limit);
        };
        // The outcome is checked first, as listing the moves may take all the time.
        let outcome_check = self.check(&[], stop)?;
        if !self.question.all_moves || outcome == Outcome::P {
            return self.answer_as_known(outcome, &MoveList::NotAskedFor, outcome_check);
        }
        let Solving { question, most_price, .. } = *self;
        let listed = MoveLister { campaign: self.campaign, position, question, most_price, stop }
            .list_moves();
        let mut list = limit_reached(listed, stop)?.unwrap_or_else(|why| MoveList::Partial { why });
        match (outcome_check, self.check_list(&mut list)?) {
            (Checking::Passed, Checking::CutShort { why }) => {
                self.answer_as_known(outcome, &list.cut_down(&why), Checking::Passed)
            }
            (_, list_check) => self.answer_as_known(outcome, &list, list_check),
        }
    }

    /// `limit` is what ended the work, if anything did.
    fn answer_as_unknown(&mut self, limit: Option<String>) -> Result<Answer> {
        let position = self.position;
        if self.question.verify {
            verify_evidence(self.campaign, position, &self.stop_with_last_checks())?;
        }
        let answer = Answer::new(position, Finding::default(), String::new())
            .with_evidence(&self.campaign.knowledge);
        let mut reason = describe_unknown(self.campaign, &answer, limit, self.stop);
        if answer.conditional.is_none() && blocked_on(self.campaign, position).is_some() {
            let prospect = prospects::if_hinges_lose(&self.campaign.knowledge, position)?;
            reason.extend(prospect.map(|words| format!("; {words}")));
        }
        Ok(Answer { reason, ..answer })
    }

    fn answer_as_known(
        &self,
        outcome: Outcome,
        list: &MoveList,
        checking: Checking,
    ) -> Result<Answer> {
        let (position, store, mut claims) = (self.position, self.campaign.store(), self.claims());
        if claims.iter().any(|stored| outcome_of(stored.claim.step) != outcome) {
            return Err(Error::Inconsistent(format!("it has {position} as both P and N")));
        }
        if checking == Checking::Passed {
            // A winning move that was found too late to be checked is left out.
            claims.retain(|stored| store.catalogue().is_verified(stored));
        }
        let assurance = Assurance::of(store, &claims, list, checking);
        let finding = Finding { verified: assurance.is_verified(), ..Finding::by(&claims) };
        let by_move = finding.winning_moves.first().map(|&n| Step::Move(n));
        let step = by_move.or(claims.last().map(|stored| stored.claim.step));
        let reasons =
            [step.map(|step| describe_step(position, step)), list.describe(), assurance.describe()];
        Ok(Answer {
            complete: outcome == Outcome::P || list.is_complete(),
            period: self.period_used(&claims, list, &assurance),
            ..Answer::new(
                position,
                finding,
                Vec::from_iter(reasons.into_iter().flatten()).join("; "),
            )
        })
    }

    /// The period in the odd move, if the claims or the list rest on the position's own periodic block.
    fn period_used(
        &self,
        claims: &[StoredClaim],
        list: &MoveList,
        assurance: &Assurance,
    ) -> Option<u32> {
        let is_own_block = |it: &Ground| matches!(it, Ground::Segment(other) if other.position() == *self.position);
        let uses_block = claims.iter().any(|it| it.claim.step == Step::Periodic)
            || list.grounds().iter().any(is_own_block);
        let first = SegmentId::of_half(self.position.half().filter(|_| uses_block)?, 0);
        let stage = if assurance.is_verified() { Stage::Check } else { Stage::Build };
        match stage.passed(self.campaign.store(), &first).tail {
            Tail::Periodic { period, .. } => Some(2 * period),
            Tail::Open | Tail::Dead { .. } => None,
        }
    }

    fn claims(&self) -> Vec<StoredClaim> {
        self.campaign.store().catalogue().claims_on(self.position.generators()).cloned().collect()
    }

    /// Checks the position's claims and these `others`, if the question asks for that.
    fn check(&mut self, others: &[Ground], stop: &Stop) -> Result<Checking> {
        if !self.question.verify {
            return Ok(Checking::NotAskedFor);
        }
        let grounds = Vec::from_iter(
            self.claims().into_iter().map(Ground::Claim).chain(others.iter().cloned()),
        );
        Ok(match limit_reached(establish(self.campaign, &grounds, stop), self.stop)? {
            Ok(true) => Checking::Passed,
            Ok(false) => {
                Checking::CutShort { why: "the checker needs more --memory or disk".into() }
            }
            Err(why) => Checking::CutShort { why },
        })
    }

    fn stop_with_last_checks(&self) -> Stop {
        if self.stop.is_due() {
            Stop::default().within(Some(LAST_CHECKS))
        } else {
            self.stop.clone()
        }
    }

    /// Checks the winning moves and the grounds of the list. If the list is complete and its grounds are verified,
    /// by this question or an earlier one, the checker is also asked to confirm that no other move wins.
    fn check_list(&mut self, list: &mut MoveList) -> Result<Checking> {
        let stop = &self.stop_with_last_checks();
        let checking = self.check(list.grounds(), stop)?;
        let MoveList::Complete { grounds } = list else { return Ok(checking) };
        if matches!(checking, Checking::CutShort { .. })
            || !grounds.iter().all(|it| it.is_verified(self.campaign.store()))
        {
            return Ok(checking);
        }
        let winners =
            self.claims().into_iter().filter_map(|stored| stored.claim.step.winning_move());
        let statement = Statement::OnlyWinners(winners.collect());
        let verdict = confirm(&self.campaign.knowledge, self.position, &statement, grounds, stop);
        #[cfg(test)]
        let verdict = crate::testing::Fault::ListUnconfirmed
            .spoil(verdict, |verdict| *verdict = Err(Error::TooLarge("a planted limit".into())));
        match limit_reached(verdict, self.stop)? {
            Ok(()) => *list = MoveList::Confirmed { grounds: std::mem::take(grounds) },
            Err(why) if checking == Checking::Passed => return Ok(Checking::CutShort { why }),
            Err(_) => {}
        }
        Ok(checking)
    }

    /// The frontier passes over a move whose position no rule could prove P. Most such moves are quickly
    /// shown to lose, so if the position holds out, they get a turn, and are not reported as open.
    fn decide_own_position(&mut self) -> Result<()> {
        let (position, most_price, stop) = (self.position, self.most_price, self.stop);
        let is_unprovable = |it: &Position| it.gcd() > 2 && !theorems::is_short(it);
        let is_open = |solving: &Self| solving.campaign.knowledge.claimed(position).is_none();
        if is_unprovable(position) && is_open(self) {
            match self.answer_own_position(&stop.within(Some(HEAD_START))) {
                Err(Error::Stopped) => stop.check()?,
                ended => ended?,
            }
            // A conditional result takes the place of a list of open moves.
            if is_open(self)
                && Conditional::of(&self.campaign.store().catalogue(), position).is_none()
            {
                let moves = (2..=LAST_UNPROVABLE_MOVE).filter(|&n| position.is_legal(n));
                let children = moves.map(|n| position.adjoin(n)).filter(is_unprovable);
                let children = children.take(UNPROVABLE_MOVES).collect();
                let (price, briefly) =
                    (most_price.min(REFUTING_PRICE), stop.within(Some(REFUTING_TIME)));
                match decide_all(self.campaign, children, self.question, price, &briefly) {
                    Err(Error::Stopped) => stop.check()?,
                    ended => ended?,
                }
            }
        }
        if is_open(self) { self.answer_own_position(stop) } else { Ok(()) }
    }

    fn answer_own_position(&mut self, stop: &Stop) -> Result<()> {
        let aim = answering(self.position.clone(), self.question.bounds(), self.most_price);
        self.campaign.pursue(aim, self.question.vigilance(), stop).map(drop)
    }
}

/// One step of a proof, in words.
pub fn describe_step(position: &Position, step: Step) -> String {
    match step {
        Step::Move(n) => format!("{n} leads to the P-position {}", position.adjoin(n)),
        Step::Symmetric => "finite and symmetric, so N by Hutchings' theorem".into(),
        Step::Prime => "a prime of at least 5, so P by Hutchings' theorem".into(),
        Step::Pairing if position.generators() == [2, 3] => "no move is left".into(),
        Step::Pairing => "P by the pairing strategy".into(),
        Step::Short => "short, and every move that Quiet End leaves leads to N".into(),
        Step::Periodic => "every even move loses, and the odd moves repeat with no winner".into(),
        Step::Cell => "a P cell of the tablebase".into(),
        Step::Journal => "finite search found a reply to every move".into(),
        Step::Cases => {
            "by cases: one of those moves wins, whatever the undecided positions after it are"
                .into()
        }
    }
}
