//! Answers one question about one position.

use super::answer::{Answer, Question};
use super::steps::{
    admit, answering, blocked_on, cover, deciding, establish, limit_reached, what_is_next,
};
use super::unknown::{describe_unknown, verify_evidence};
use crate::campaign::Bounds;
use crate::campaign::Campaign;
use crate::campaign::certifier::Vigilance;
use crate::campaign::certifier::statements::confirm;
use crate::campaign::frontier::costs::next_depth;
use crate::campaign::knowledge::conditional::Conditional;
use crate::campaign::knowledge::grounds::{self, Ground};
use crate::campaign::knowledge::lookup::{moves_into_claims, outcome_of};
use crate::campaign::knowledge::prospects;
use crate::campaign::status::Finding;
use crate::campaign::task::Stage;
use crate::engines::SegmentId;
use crate::engines::gcd2::cells::Cell;
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::format::name::Engine;
use crate::format::segment::Tail;
use crate::position::{ListedMoves, Outcome, Position, moves_keeping_gcd, theorems};
use crate::stop::Stop;
use crate::store::StoredClaim;
use crate::units::show_count;
use crate::verify::Statement;
use std::time::Duration;

/// Where the moves are infinitely many and nothing bounds the winners, this many are tried, each
/// by ways of up to this price.
const SAMPLED_MOVES: usize = 64;
const SAMPLED_PRICE: f64 = 0.5;

/// Of the moves whose positions no rule could prove P, the first so many, up to the last, are tried by
/// ways of up to this price, for so long. The position's own ways have a head start.
const UNPROVABLE_MOVES: usize = 8;
const LAST_UNPROVABLE_MOVE: u32 = 128;
const REFUTING_PRICE: f64 = 4.0;
const REFUTING_TIME: Duration = Duration::from_secs(2);
const HEAD_START: Duration = Duration::from_secs(1);

/// With no coprime winner in sight, a gcd-3 cone gains a segment only if that takes at most these seconds.
const QUICK_CONE: f64 = 2.0;

/// When the time is up, the winning moves found last get this long to be checked.
const LAST_CHECKS: Duration = Duration::from_millis(500);

/// The moves that can win, and what rules out the rest.
struct Candidates {
    moves: Vec<u32>,
    /// Why there may be others.
    shortfall: Option<String>,
    block: Option<Ground>,
}

/// A limit reached gives an unknown outcome, not an error.
pub fn solve(
    campaign: &mut Campaign,
    position: &Position,
    question: Question,
    stop: &Stop,
) -> Result<Answer> {
    solve_at_price(campaign, position, question, f64::INFINITY, stop)
}

/// With ways of no higher price. Any finite one also leaves out the far moves of hinges.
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
            let finding = Finding::of(&campaign.store().catalogue(), position);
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
        let (position, question, stop) = (self.position, self.question, self.stop);
        let mut answer = Answer::new(position, Finding::default(), String::new());
        if self.campaign.knowledge.outcome_with_cells(position)?.is_some() {
            self.campaign.knowledge.derive_along(std::slice::from_ref(position))?;
        }
        let limit = limit_reached(self.decide_own_position(), stop)?.err();
        let Some(outcome) = self.campaign.knowledge.claimed(position) else {
            if question.verify {
                verify_evidence(self.campaign, position, &self.stop_with_last_checks())?;
            }
            let answer = answer.with_evidence(&self.campaign.knowledge);
            let mut reason = describe_unknown(self.campaign, &answer, limit, stop);
            if answer.conditional.is_none() && blocked_on(self.campaign, position).is_some() {
                let prospect = prospects::if_hinges_lose(&self.campaign.knowledge, position)?;
                reason.extend(prospect.map(|words| format!("; {words}")));
            }
            return Ok(Answer { reason, ..answer });
        };
        (answer.outcome, answer.complete) = (Some(outcome), outcome == Outcome::P);

        // The outcome is verified first, as listing the moves may take all the time.
        let mut unverified = self.verify(&[], stop)?;
        let (mut grounds, mut notes) = (vec![], vec![]);
        let lists_moves = question.all_moves && outcome == Outcome::N;
        let mut says_more_than_is_checked = false;
        if lists_moves {
            let listed = limit_reached(self.list_moves(&mut grounds), stop)?;
            let mut shortfall = listed.unwrap_or_else(Some);
            grounds.retain(|_| shortfall.is_none());
            let stop = &self.stop_with_last_checks();
            let mut late = self.verify(&grounds, stop)?;
            if late.is_none() && shortfall.is_none() {
                let doubt = self.confirm_list(&grounds, stop)?;
                // With `verify`, a list in doubt is cut down to what is checked, if the outcome is.
                says_more_than_is_checked =
                    doubt.is_some() && (!question.verify || unverified.is_some());
                late = doubt.filter(|_| question.verify);
            }
            if let Some(why) = late.as_ref().filter(|_| unverified.is_none()) {
                shortfall.get_or_insert(format!("the list is not verified, as {why}"));
                grounds.clear();
            }
            unverified = unverified.and(late);
            answer.complete = shortfall.is_none();
            notes.push(shortfall.map_or("no other move wins".into(), |why| {
                format!("other moves may win too: {why}")
            }));
        }

        let mut claims = self.claims();
        if claims.iter().any(|stored| outcome_of(stored.claim.step) != outcome) {
            return Err(Error::Rejected(format!(
                "the store has {position} as both P and N; run `sylver verify`"
            )));
        }
        let store = self.campaign.store();
        if lists_moves && question.verify && unverified.is_none() {
            claims.retain(|stored| store.catalogue().is_verified(stored));
        }
        let steps = Vec::from_iter(claims.iter().map(|stored| stored.claim.step));
        Finding { winning_moves: answer.winning_moves, one_of: answer.one_of, .. } =
            Finding::by(&claims);
        let half = position.half();
        let is_own_block =
            |g: &Ground| matches!(g, Ground::Segment(other) if other.position() == *position);
        let uses_block = steps.contains(&Step::Periodic) || grounds.iter().any(is_own_block);

        grounds.extend(claims.into_iter().map(Ground::Claim));
        answer.verified =
            !says_more_than_is_checked && grounds.iter().all(|ground| ground.is_verified(store));
        let stage = if answer.verified { Stage::Check } else { Stage::Build };
        answer.period = match half
            .filter(|_| uses_block)
            .map(|half| stage.passed(store, &SegmentId::of_half(half, 0)).tail)
        {
            Some(Tail::Periodic { period, .. }) => Some(2 * period),
            _ => None,
        };
        notes.extend(unverified.map(|why| format!("not verified: {why}")));
        let best = answer.winning_moves.first().map(|&n| Step::Move(n)).or(steps.last().copied());
        let reasons = best.map(|step| describe_step(position, step)).into_iter().chain(notes);
        answer.reason = reasons.collect::<Vec<_>>().join("; ");
        Ok(answer)
    }

    fn claims(&self) -> Vec<StoredClaim> {
        self.campaign.store().catalogue().claims_on(self.position.generators()).cloned().collect()
    }

    /// If the question asks for that, checks the position's claims and `others`, and says what
    /// prevented it.
    fn verify(&mut self, others: &[Ground], stop: &Stop) -> Result<Option<String>> {
        if !self.question.verify {
            return Ok(None);
        }
        let grounds = Vec::from_iter(
            self.claims().into_iter().map(Ground::Claim).chain(others.iter().cloned()),
        );
        Ok(match limit_reached(establish(self.campaign, &grounds, stop), self.stop)? {
            Ok(true) => None,
            Ok(false) => Some("the checker needs more --memory or disk".into()),
            Err(why) => Some(why),
        })
    }

    fn stop_with_last_checks(&self) -> Stop {
        if self.stop.is_due() {
            Stop::default().within(Some(LAST_CHECKS))
        } else {
            self.stop.clone()
        }
    }

    /// Has the checker confirm that no move wins but those claimed, or says what prevented that.
    fn confirm_list(&self, grounds: &[Ground], stop: &Stop) -> Result<Option<String>> {
        let store = self.campaign.store();
        if !grounds.iter().all(|ground| ground.is_verified(store)) {
            return Ok(Some("its grounds are not checked".into()));
        }
        let winners =
            self.claims().into_iter().filter_map(|stored| stored.claim.step.winning_move());
        let statement = Statement::OnlyWinners(winners.collect());
        let verdict = confirm(&self.campaign.knowledge, self.position, &statement, grounds, stop);
        #[cfg(test)]
        let verdict = crate::testing::Fault::ListUnconfirmed
            .spoil(verdict, |verdict| *verdict = Err(Error::TooLarge("a planted limit".into())));
        Ok(limit_reached(verdict, self.stop)?.err())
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
                self.decide_for_a_while(children, most_price.min(REFUTING_PRICE), REFUTING_TIME)?;
            }
        }
        if is_open(self) { self.answer_own_position(stop) } else { Ok(()) }
    }

    fn answer_own_position(&mut self, stop: &Stop) -> Result<()> {
        let aim = answering(self.position.clone(), self.question.bounds(), self.most_price);
        self.campaign.pursue(aim, self.vigilance(), stop).map(drop)
    }

    /// Checks the journal and the gcd-3 blocks as they grow, or a search left unfinished would use up the
    /// time of the next position to be verified.
    fn vigilance(&self) -> Vigilance {
        if self.question.verify { Vigilance::Searches } else { Vigilance::Nothing }
    }

    fn decide_for_a_while(
        &mut self,
        positions: Vec<Position>,
        most_price: f64,
        time: Duration,
    ) -> Result<()> {
        match self.decide(positions, most_price, &self.stop.within(Some(time))) {
            Err(Error::Stopped) => self.stop.check(),
            ending => ending,
        }
    }

    fn decide(&mut self, mut positions: Vec<Position>, most_price: f64, stop: &Stop) -> Result<()> {
        positions.retain(|position| self.campaign.knowledge.claimed(position).is_none());
        if positions.is_empty() {
            return Ok(());
        }
        self.campaign
            .pursue(deciding(positions, self.question.bounds(), most_price), self.vigilance(), stop)
            .map(drop)
    }

    /// Claims every winning move that it can, adds what rules out the others to `grounds`, and
    /// says why the list may be incomplete.
    fn list_moves(&mut self, grounds: &mut Vec<Ground>) -> Result<Option<String>> {
        let position = self.position;
        let claimed = moves_into_claims(&self.campaign.store().catalogue(), position);
        for n in claimed {
            self.campaign.knowledge.derive_move(position, n)?;
        }
        let Candidates { moves, mut shortfall, block } = self.candidates()?;
        #[cfg(test)]
        let moves =
            crate::testing::Fault::MoveLeftOut.spoil(moves, |moves| moves.retain(|&n| n != 13));
        let has_all_coprime = position.gcd() == 3 && block.is_some();
        grounds.extend(block);
        let mut open = vec![];
        for n in moves {
            self.stop.check()?;
            open.extend((!self.settle(n, grounds)?).then_some(n));
        }
        // A child that only a far move could decide must not keep the list from ending.
        let most_price = match position.gcd() {
            _ if shortfall.is_some() => SAMPLED_PRICE,
            3 if !theorems::is_short(position) => self.most_price.min(f64::MAX),
            _ => self.most_price,
        };
        let decided =
            self.decide(open.iter().map(|&n| position.adjoin(n)).collect(), most_price, self.stop);
        if !matches!(decided, Ok(()) | Err(Error::Stopped | Error::Disk(_))) {
            return decided.map(|()| None);
        }
        for n in open {
            let child = position.adjoin(n);
            if !(self.campaign.knowledge.claimed(&child).is_some() && self.settle(n, grounds)?) {
                let why = what_is_next(self.campaign, &child).unwrap_or_default();
                let others = if has_all_coprime { "no other coprime move wins, but " } else { "" };
                shortfall
                    .get_or_insert_with(|| format!("{others}the move {n} is undecided ({why})"));
            }
        }
        decided.map(|()| shortfall)
    }

    /// Claims the move `n` if it wins, or adds the ground on which it loses. False if that is unknown.
    fn settle(&mut self, n: u32, grounds: &mut Vec<Ground>) -> Result<bool> {
        let (knowledge, child) = (&mut self.campaign.knowledge, self.position.adjoin(n));
        match knowledge.outcome_with_cells(&child)? {
            Some(Outcome::P) => _ = knowledge.derive_move(self.position, n)?,
            Some(Outcome::N) => grounds.extend(grounds::of_outcome(knowledge, &child, Outcome::N)),
            None => return Ok(false),
        }
        Ok(true)
    }

    fn candidates(&mut self) -> Result<Candidates> {
        let position = self.position;
        let all = |moves| Candidates { moves, shortfall: None, block: None };
        let some = |why: String| {
            let moves = (2..).filter(|&n| position.is_legal(n)).take(SAMPLED_MOVES).collect();
            Candidates { moves, shortfall: Some(why), block: None }
        };
        let listed = ListedMoves::of(position).filter(|moves| moves.are_all_that_can_win);
        if position.gcd() == 1 {
            let is_narrower = |cell: &Cell| {
                let most = 8 * cell.half.frobenius() + 256;
                listed.as_ref().is_none_or(|moves| moves.same_gcd.len() as u64 >= most)
            };
            if let Some(cell) = self.campaign.knowledge.cell(position).filter(is_narrower)
                && self.deepen(&cell.segment())?.is_none()
            {
                let rows = self.campaign.knowledge.block(&cell.half).winning_rows;
                let moves = cell.likely_moves(position, &rows);
                return Ok(Candidates {
                    block: Some(Ground::Segment(cell.segment())),
                    ..all(moves)
                });
            }
        }
        if let Some(moves) = listed {
            return Ok(all(moves.all()));
        } else if position.gcd() == 1 {
            return Ok(some("it has too many moves to try them all".into()));
        }
        const UNBOUNDED: &str = "it has infinitely many, and no rule bounds the winners";
        let Some(own) = self.campaign.knowledge.first_segment(position) else {
            return Ok(some(UNBOUNDED.into()));
        };
        let deepened = match own.engine {
            Engine::Gcd2 => self.deepen(&own.at(u32::MAX)),
            Engine::Gcd3 => self.find_coprime_winners(&own),
        };
        let block = self.campaign.knowledge.block_of(&own);
        for n in block.winning_moves() {
            self.campaign.knowledge.derive_move(position, n)?;
        }
        let shortfall = deepened?.or_else(|| {
            let last = show_count(own.engine.last_move(block.segments).into());
            let searched =
                format!("no coprime move up to {last} wins, and no rule bounds the winners");
            let why = if block.segments == 0 { UNBOUNDED.into() } else { searched };
            (!block.tail.ends_block()).then_some(why)
        });
        Ok(match shortfall {
            Some(why) if block.segments == 0 => some(why),
            shortfall => Candidates {
                moves: moves_keeping_gcd(&own.core, position.gcd()).collect(),
                shortfall,
                block: Some(Ground::Segment(own.at(block.segments.saturating_sub(1)))),
            },
        })
    }

    /// A gcd-3 block ends only if a coprime move wins. So until one is known to, it is built no further than
    /// the bounds say, and only while that is quick unless they were given.
    fn find_coprime_winners(&mut self, own: &SegmentId) -> Result<Option<String>> {
        let last = self.question.bounds().last_listed_segment(own.engine);
        loop {
            let block = self.campaign.knowledge.block_of(own);
            let mut claimed =
                self.claims().into_iter().filter_map(|it| it.claim.step.winning_move());
            if !block.winning_rows.is_empty() || claimed.any(|n| n % 3 != 0) {
                return self.deepen(&own.at(u32::MAX));
            }
            let next = own.at(block.segments);
            let most = if self.question.max_answer.is_some() { f64::INFINITY } else { QUICK_CONE };
            let Campaign { frontier, knowledge, .. } = &mut *self.campaign;
            if next.index > last
                || !frontier.costs_at_most(knowledge.store(), &next, most, self.stop)
            {
                return Ok(None);
            }
            if let obstacle @ Some(_) = self.deepen(&next)? {
                return Ok(obstacle);
            }
        }
    }

    /// Extends a block until it covers this segment, or says what prevents that.
    fn deepen(&mut self, target: &SegmentId) -> Result<Option<String>> {
        self.campaign.observer().begin(&format!("the rows of {}", target.position()), None);
        while !self.campaign.knowledge.block_of(target).covers(target.index) {
            let next = next_depth(&self.campaign.knowledge.block_of(target), Bounds::default());
            let next = target.at(next.min(target.index));
            let admitted = admit(self.campaign, &next, Bounds::default());
            match admitted.and_then(|()| cover(self.campaign, vec![next], self.stop)) {
                Err(Error::TooLarge(obstacle)) => return Ok(Some(obstacle)),
                Err(Error::Disk(obstacle)) if target.engine == Engine::Gcd3 => {
                    return Ok(Some(obstacle));
                }
                covered => covered?,
            }
        }
        Ok(None)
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
