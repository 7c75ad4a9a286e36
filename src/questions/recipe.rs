//! Checks a recipe: computes and checks the bulk that it names, and then checks its claims.
//!
//! The bulk goes through a store, which evicts it as the disk requires and keeps what has been checked.
//! The claims go through a checker of their own, in the order of the file, as those of a proof do.

use super::bulk::seconds_to_find;
use super::steps::{admit_to_memory, establish, lack_of_room};
use crate::campaign::frontier::costs::{budget_for, stock};
use crate::campaign::knowledge::grounds::Ground;
use crate::campaign::{Bounds, Campaign};
use crate::engines::estimates::{ConeCost, Stock, rough_shapes};
use crate::engines::gcd2::cost::CHECK_RATIO;
use crate::engines::{SegmentId, accepts};
use crate::error::{Error, Result};
use crate::format::Digest;
use crate::format::claim::{Cases, Claim, Grounds, Step};
use crate::format::name::Engine;
use crate::format::segment::Tail;
use crate::position::{Position, Semigroup};
use crate::proof::{Conclusions, Goals, Piece, ProofReader, Recipe, Totals, totals_of};
use crate::stop::Stop;
use crate::store::Store;
use crate::units::{show_count, show_counted, show_estimate, show_size};
use crate::verify::{JournalChecker, Theorem, name};
use std::io::Read;

/// The size of a cone is only estimated. So a recipe is refused at once only if its largest cone is
/// this many times the room, and otherwise it is tried.
const SURELY_TOO_LARGE: f64 = 1.5;

/// About what a block adds to the ledger, counting superseded entries and the ledger's next edition beside
/// them.
const LEDGER_BYTES_PER_BLOCK: u64 = 500;

/// About what a claim takes in memory beside its numbers, here and in the checker.
const BYTES_PER_CLAIM: u64 = 320;

/// All that a recipe's file says.
pub struct WrittenRecipe {
    pub goals: Goals,
    recipe: Recipe,
    /// The claims before the goals, each with its cases if it has any.
    steps: Vec<(Claim, Option<Cases>)>,
}

impl WrittenRecipe {
    /// Reads the file to its end, so that damage is found before any work is done.
    pub fn read(
        file: ProofReader<impl Read>,
        goals: Goals,
        recipe: Recipe,
        memory: u64,
    ) -> Result<Self> {
        let (mut steps, mut bytes) = (vec![], 0);
        file.for_each(&mut |piece| {
            let step = match piece {
                Piece::Claim(claim) => (claim, None),
                Piece::Cases(cases) => (cases.claim(), Some(cases)),
                Piece::Segment(_) | Piece::Batch(_) => {
                    return Err(Error::Rejected(
                        "malformed proof: a recipe holds bulk data".into(),
                    ));
                }
            };
            bytes += BYTES_PER_CLAIM + 32 * encoded(&step).len() as u64;
            if bytes > memory / 4 {
                return Err(Error::TooLarge("the recipe's claims need a larger --memory".into()));
            }
            steps.push(step);
            Ok(())
        })?;
        Ok(WrittenRecipe { goals, recipe, steps })
    }

    pub fn digest(&self) -> Digest {
        blake3::hash(&encoded(&(
            &self.goals,
            &self.recipe.blocks,
            &self.recipe.members,
            &self.steps,
        )))
        .into()
    }
}

fn encoded(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("claims can all be written")
}

pub struct RecipeCheck<'a> {
    written: &'a WrittenRecipe,
    /// The named segments. Each cone that lies in no other comes first, and then the segments in it.
    segments: Vec<SegmentId>,
    /// The roots of those cones.
    cones: Vec<SegmentId>,
    members: Vec<Position>,
}

impl<'a> RecipeCheck<'a> {
    pub fn of(written: &'a WrittenRecipe) -> Result<Self> {
        let flaw = |numbers: &[u32], what: &str| {
            Error::Rejected(format!("the recipe names {}, which is {what}", name(numbers)))
        };
        let mut named = vec![];
        for name in &written.recipe.blocks {
            crate::verify::genus(&name.core)?;
            let segment = SegmentId::named(name).ok_or_else(|| flaw(&name.core, "no core"))?;
            accepts(segment.engine, &segment.core)?;
            named.push(segment);
        }
        named.sort_by_cached_key(|it| std::cmp::Reverse(it.core.genus()));
        let mut families: Vec<Vec<SegmentId>> = vec![];
        for segment in named {
            match families.iter_mut().find(|family| segment.at(0).is_ground_of(&family[0].name())) {
                Some(family) => family.push(segment),
                None => families.push(vec![segment]),
            }
        }
        // Cones with like generators share the most blocks, and so are best built one after the other.
        families.sort_by(|a, b| a[0].block().cmp(&b[0].block()));
        let member = |it: &Vec<u32>| {
            Position::new(it)
                .ok()
                .filter(|it| it.gcd() == 1)
                .ok_or_else(|| flaw(it, "no finite position"))
        };
        Ok(RecipeCheck {
            written,
            cones: families.iter().map(|family| family[0].clone()).collect(),
            segments: families.concat(),
            members: written.recipe.members.iter().map(member).collect::<Result<_>>()?,
        })
    }

    /// The cost of all the recipe's cones, beyond what the store has. Deep rows with gcd 2 are left out.
    fn cost(&self, store: &Store, stop: &Stop) -> ConeCost {
        let mut total = ConeCost::default();
        for (place, root) in self.cones.iter().enumerate() {
            let inventory = |core: &Semigroup| {
                let first = SegmentId { engine: root.engine, core: core.clone(), index: 0 };
                let earlier =
                    self.cones[..place].iter().filter(|it| first.is_ground_of(&it.name()));
                let stock = stock(store, root.engine, core);
                let segments = earlier.map(|it| it.index + 1).fold(stock.segments, u32::max);
                Stock { segments, first_is_evicted: false, last_is_evicted: false, ..stock }
            };
            let bulk = if root.engine == Engine::Gcd2 { &root.at(0) } else { root };
            if !inventory(&root.core).covers(bulk.index) {
                total.add(&bulk.estimate_cone(&inventory, f64::INFINITY, rough_shapes, stop));
            }
        }
        total
    }

    /// About what the recipe's largest cone takes on disk at one time. Deep rows with gcd 2 take more.
    pub fn bytes(&self, stop: &Stop) -> u64 {
        let cones = self.cones.iter().take_while(|_| !stop.is_due());
        cones
            .map(|root| root.cone_bytes(&|_| Stock::default(), rough_shapes) as u64)
            .max()
            .unwrap_or(0)
    }

    /// Computes and checks the recipe's bulk, and then checks its claims. The campaign's store must count
    /// only the checks of its own audit as verified.
    pub fn run(
        &self,
        campaign: &mut Campaign,
        largest_cone: u64,
        stop: &Stop,
    ) -> Result<(Conclusions, Totals)> {
        self.segments.iter().try_for_each(|it| admit_to_memory(campaign, it, Bounds::default()))?;
        let (store, room) = (campaign.store().clone(), campaign.store().room_for_cache());
        let cost = self.cost(&store, stop);
        let new_ledger = cost.blocks.saturating_mul(LEDGER_BYTES_PER_BLOCK);
        let needed = show_size(budget_for(&store, largest_cone as f64 + new_ledger as f64, room));
        if largest_cone as f64 > SURELY_TOO_LARGE * room as f64 {
            return Err(Error::Disk(format!(
                "the recipe needs about {needed} of disk; raise --disk to go on"
            )));
        }
        let members = self.claim_members(campaign)?;
        let unchecked =
            self.members.iter().zip(&members).filter(|(_, claim)| !claim.is_verified(&store));
        let unchecked = Vec::from_iter(unchecked.map(|(member, _)| member.generators().to_vec()));
        campaign.observer().announce(&format!(
            "the recipe has {} and {} still to compute and check: {} of one core. It needs \
             at least about {needed} of disk, and uses up to {} if it can",
            match cost.shapes {
                0 => "no shapes".into(),
                shapes => format!("some {} shapes", show_count(shapes)),
            },
            show_counted(unchecked.len() as u64, "finite position"),
            show_estimate((cost.seconds + seconds_to_find(&unchecked)) * (1.0 + CHECK_RATIO)),
            show_size(store.disk().limit().unwrap_or(u64::MAX)),
        ));

        let blocks = Vec::from_iter(self.segments.iter().cloned().map(Ground::Segment));
        // Each shape is counted when it is built, and again when it is checked.
        campaign.observer().begin(
            "computing and checking the recipe's blocks",
            Some(cost.shapes.saturating_mul(2)),
        );
        establish_all(campaign, &blocks, stop)?;
        campaign.observer().begin(
            "searching and checking the recipe's finite positions",
            Some(unchecked.len() as u64),
        );
        for member in members.chunks(1).filter(|it| !it[0].is_verified(&store)) {
            establish_all(campaign, member, stop)?;
            campaign.observer().advance(1);
        }
        campaign.observer().begin("checking the recipe's claims", None);
        self.check_claims(campaign, stop)
    }

    /// Claims that each member is P, so that the store notes which of them have been checked.
    fn claim_members(&self, campaign: &Campaign) -> Result<Vec<Ground>> {
        let claim_on = |member: &Position| {
            let claim = Claim { position: member.generators().to_vec(), step: Step::Journal };
            let grounds = Grounds { members: vec![claim.position.clone()], ..Grounds::default() };
            campaign.store().add_claim(claim.clone(), None, grounds)?;
            Ok(Ground::Claim(
                campaign.store().catalogue().stored(&claim).expect("it was added").clone(),
            ))
        };
        self.members.iter().map(claim_on).collect()
    }

    /// Checks the recipe's claims in order. All its blocks and members must be verified first.
    fn check_claims(&self, campaign: &mut Campaign, stop: &Stop) -> Result<(Conclusions, Totals)> {
        let (store, WrittenRecipe { goals, steps, .. }) = (campaign.store().clone(), self.written);
        let (mut conclusions, mut journal) = (Conclusions::default(), JournalChecker::default());
        self.members.iter().try_for_each(|member| journal.recall_member(member.generators()))?;
        let steps = steps.iter().map(|(claim, cases)| (claim, cases.as_ref()));
        for (claim, cases) in steps.chain(goals.claims.iter().map(|goal| (goal, None))) {
            stop.check()?;
            campaign.recovering(stop, |_| {
                conclusions.check(claim, cases, &store.verified(), &journal, stop)
            })?;
        }
        campaign.recovering(stop, |_| {
            conclusions.check_evidence(goals, &store.verified(), &journal, stop)
        })?;
        let catalogue = store.catalogue();
        conclusions.engines.extend(self.segments.iter().map(|segment| segment.engine));
        let has_period =
            catalogue.blocks().any(|it| matches!(it.verified.tail, Tail::Periodic { .. }));
        conclusions.theorems.extend(has_period.then_some(Theorem::Periodicity));
        // Finite search rests on this theorem wherever a move leads to a symmetric position.
        conclusions.theorems.extend((!self.members.is_empty()).then_some(Theorem::Symmetric));
        let totals = Totals {
            finite_positions: catalogue.members_in(catalogue.verified_batches())
                + catalogue.dropped_members().evicted_verified,
            claims: (self.written.steps.len() + goals.claims.len()) as u64,
            ..totals_of(&store)
        };
        Ok((conclusions, totals))
    }
}

fn establish_all(campaign: &mut Campaign, grounds: &[Ground], stop: &Stop) -> Result<()> {
    let is_whole = campaign.recovering(stop, |campaign| establish(campaign, grounds, stop))?;
    if is_whole { Ok(()) } else { Err(lack_of_room(campaign, "the recipe")) }
}
