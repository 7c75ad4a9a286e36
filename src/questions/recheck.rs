//! Puts a proof file, a recipe or all of another store through the checker, and trusts nothing in it.

use super::audit::announce_remaking;
use super::recipe::{RecipeCheck, WrittenRecipe};
use super::steps::{check_all, lack_of_room};
use super::workshop::Workshop;
use crate::budget::Budget;
use crate::campaign::certifier::merge::CheckedPiece;
use crate::campaign::checkpoint::Checkpoint;
use crate::campaign::knowledge::grounds;
use crate::campaign::{Campaign, Observer, Settings};
use crate::disk::DiskBudget;
use crate::error::{AtPath, Error, Result};
use crate::format::claim::{Cases, Claim};
use crate::format::evidence::{Bound, Implication};
use crate::format::name::Engine;
use crate::format::segment::SegmentSource;
use crate::proof::{
    AcceptedClaim, Checked, Checker, Conclusions, Goals, Heading, Limits, Piece, ProofReader,
    Selection, Totals, all_segments, period_of, totals_of,
};
use crate::stop::Stop;
use crate::store::Store;
use crate::verify::Theorem;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A proof file whose heading has been read.
pub struct ProofFile {
    reader: ProofReader<Box<dyn Read + Send>>,
    heading: Heading,
    /// The file's size, or 0 if that is unknown.
    bytes: u64,
}

/// What a file turns out to be. A recipe is small, and is read in full at once.
pub enum Opened {
    Proof(Box<ProofFile>),
    Recipe(WrittenRecipe),
}

impl Opened {
    /// Opens a proof or a recipe. The path `-` is standard input.
    pub fn of(path: &Path, memory: u64) -> Result<Self> {
        let (input, name): (Box<dyn Read + Send>, _) = if path == Path::new("-") {
            (Box::new(std::io::stdin()), Path::new("standard input"))
        } else {
            (Box::new(std::fs::File::open(path).at(path)?), path)
        };
        let (reader, heading) = ProofReader::new(input, name, memory)?;
        match heading {
            Heading { goals, recipe: Some(recipe) } => {
                WrittenRecipe::read(reader, goals, recipe, memory).map(Opened::Recipe)
            }
            heading => {
                let bytes = path.metadata().map_or(0, |file| file.len());
                Ok(Opened::Proof(ProofFile { reader, heading, bytes }.into()))
            }
        }
    }
}

/// A claim that the checker has accepted, with what is said beside it.
#[derive(Clone)]
pub struct ProvedGoal {
    pub claim: Claim,
    /// The period in the odd move that it rests on, if it does so directly.
    pub period: Option<u64>,
    /// For a claim by cases, the moves of which one wins.
    pub one_of: Vec<u32>,
}

impl ProvedGoal {
    pub fn of(claim: &Claim, cases: Option<&Cases>, blocks: &dyn SegmentSource) -> Self {
        let one_of = cases.map(Cases::one_of).unwrap_or_default();
        ProvedGoal { claim: claim.clone(), period: period_of(claim, blocks), one_of }
    }
}

/// Where the checked segments and batches are.
enum Bulk {
    File(Box<Checked>),
    Store(Arc<Store>),
}

impl Bulk {
    fn with_blocks<T>(&self, read: impl FnOnce(&dyn SegmentSource) -> T) -> T {
        match self {
            Bulk::File(checked) => read(checked.blocks()),
            Bulk::Store(store) => read(&store.verified()),
        }
    }
}

/// What a proof file, a recipe or a store proves, once the checker has accepted all of it.
pub struct RecheckVerdict {
    pub goals: Vec<ProvedGoal>,
    pub bounds: Vec<Bound>,
    pub implications: Vec<Implication>,
    pub totals: Totals,
    /// The theorems that any piece calls on.
    pub theorems: BTreeSet<Theorem>,
    /// The engines whose blocks were checked.
    pub engines: BTreeSet<Engine>,
    /// Whether part of the check was done by an earlier run, which was stopped.
    pub is_resumed: bool,
    /// The openings that another store has worked on, each with its last reply.
    pub openings: BTreeMap<u32, u32>,
    claims: Vec<AcceptedClaim>,
    bulk: Bulk,
    workshop: Option<Workshop>,
}

impl RecheckVerdict {
    fn new(goals: Goals, conclusions: Conclusions, totals: Totals, bulk: Bulk) -> Self {
        let Goals { claims: goals, bounds, implications } = goals;
        let goal = |claim: Claim| ProvedGoal {
            period: bulk.with_blocks(|blocks| period_of(&claim, blocks)),
            one_of: conclusions.one_of(&claim).to_vec(),
            claim,
        };
        let goals = goals.into_iter().map(goal).collect();
        let Conclusions { accepted, theorems, engines, .. } = conclusions;
        RecheckVerdict {
            goals,
            bounds,
            implications,
            totals,
            theorems,
            engines,
            is_resumed: false,
            openings: BTreeMap::new(),
            claims: accepted,
            bulk,
            workshop: None,
        }
    }

    /// All the claims that were accepted, goals or not, by their positions.
    pub fn claims_by_position(&self) -> FxHashMap<&[u32], Vec<ProvedGoal>> {
        let mut all: FxHashMap<&[u32], Vec<ProvedGoal>> = FxHashMap::default();
        self.bulk.with_blocks(|blocks| {
            for AcceptedClaim { claim, cases, .. } in &self.claims {
                let proved = ProvedGoal::of(claim, cases.as_ref(), blocks);
                all.entry(&claim.position).or_default().push(proved);
            }
        });
        all
    }

    /// Calls `visit` on every piece that was checked, each after the pieces that it rests on.
    pub fn for_each_piece(&self, visit: &mut dyn FnMut(CheckedPiece) -> Result<()>) -> Result<()> {
        match &self.bulk {
            Bulk::File(checked) => checked.for_each_bulk(&mut |piece| match piece {
                Piece::Segment(segment) => visit(CheckedPiece::Segment(segment)),
                Piece::Batch(batch) => visit(CheckedPiece::Batch(batch)),
                Piece::Claim(_) | Piece::Cases(_) => Ok(()),
            }),
            Bulk::Store(store) => for_each_bulk_in(store, visit),
        }?;
        self.claims.iter().cloned().map(CheckedPiece::Claim).try_for_each(visit)
    }

    /// Deletes the work that a later run could have gone on from.
    pub fn clear_away(self) {
        let RecheckVerdict { bulk, workshop, .. } = self;
        drop(bulk);
        workshop.into_iter().for_each(Workshop::clear_away);
    }
}

/// Calls `visit` on a store's verified segments and batches. A segment that has gone since it was checked
/// is passed without its cells, and the batches end at the first damaged one.
fn for_each_bulk_in(
    store: &Store,
    visit: &mut dyn FnMut(CheckedPiece) -> Result<()>,
) -> Result<()> {
    // The store that takes them may count against the same budget, and cannot evict from this one.
    let room = store.room_for_cache();
    store.evict_segments((room / 2).saturating_sub(store.free_room()))?;
    let mut segments = all_segments(store);
    segments.retain(|it| grounds::Ground::Segment(it.clone()).is_verified(store));
    segments.sort_by_cached_key(|it| (it.index, it.core.genus()));
    for name in segments.iter().map(|it| it.name()) {
        let facts = store.catalogue().segment(&name).expect("it is listed").facts.clone();
        visit(match store.read_segment(&name) {
            Ok(segment) => CheckedPiece::Segment(segment),
            Err(Error::Evicted { .. } | Error::Damaged { .. }) => {
                CheckedPiece::EvictedSegment(name, facts)
            }
            Err(error) => return Err(error),
        })?;
    }
    store.evict_segments(u64::MAX)?;
    let batches = store.catalogue().verified_batches();
    for index in 0..batches {
        match store.batch(index) {
            Err(Error::Damaged { .. }) => break,
            batch => visit(CheckedPiece::Batch(batch?))?,
        }
    }
    Ok(())
}

pub struct Recheck<'a> {
    pub budget: Budget,
    pub observer: Arc<dyn Observer>,
    /// The disk budget for all temporary files, and for `destination` if there is one.
    pub disk: DiskBudget,
    /// The store that will take the pieces, if any. It evicts to make room for the check, and holds a
    /// proof's pieces meanwhile.
    pub destination: Option<&'a Store>,
    pub stop: &'a Stop,
}

impl Recheck<'_> {
    pub fn file(&self, file: Opened) -> Result<RecheckVerdict> {
        match file {
            Opened::Proof(file) => self.proof(*file),
            Opened::Recipe(recipe) => self.recipe(&recipe),
        }
    }

    /// Has the destination store evict enough for `bytes`, but at most half of its cache. If that is too
    /// little, the check itself will say so.
    fn make_room(&self, bytes: u64) -> Result<()> {
        match self.destination.map(|store| store.make_room(bytes.min(store.room_for_cache() / 2))) {
            None | Some(Err(Error::Disk(_))) => Ok(()),
            Some(made) => made,
        }
    }

    fn campaign(&self, store: Store) -> Result<Campaign> {
        let settings = Settings { mends_what_is_false: false, ..Settings::default() };
        Campaign::new(store, self.budget, settings, self.observer.clone())
    }

    fn proof(&self, ProofFile { reader, heading, bytes }: ProofFile) -> Result<RecheckVerdict> {
        // The pieces wait in a temporary file, in which they are less compressed.
        self.make_room(bytes.saturating_mul(2))?;
        let directory: PathBuf =
            self.destination.map_or_else(tempfile::env::temp_dir, Store::spill_directory);
        let limits = Limits { memory: self.budget.memory, disk: self.disk.clone(), directory };
        self.observer.begin("checking the proof", None);
        let check =
            || Checker::new(limits, self.stop)?.check_file((reader, heading), |it| self.show(it));
        let (goals, mut checked) = self.budget.thread_pool()?.install(check)?;
        let (conclusions, totals) = (std::mem::take(&mut checked.conclusions), checked.totals);
        Ok(RecheckVerdict::new(goals, conclusions, totals, Bulk::File(checked.into())))
    }

    fn recipe(&self, recipe: &WrittenRecipe) -> Result<RecheckVerdict> {
        let check = RecipeCheck::of(recipe)?;
        let largest_cone = check.bytes(self.stop);
        self.make_room(largest_cone.saturating_mul(2))?;
        let (workshop, store) = Workshop::open(recipe.digest(), &self.disk)?;
        let is_resumed = store.has_stopped_audit();
        store.begin_audit()?;
        let mut campaign = self.campaign(store)?;
        workshop.iter().for_each(|it| it.introduce(is_resumed, &*self.observer));
        let checked = check.run(&mut campaign, largest_cone, self.stop);
        let (closed, store) = (campaign.close(), campaign.store().clone());
        drop(campaign);
        match checked.and_then(|checked| closed.map(|()| checked)) {
            Ok((conclusions, totals)) => {
                let verdict = RecheckVerdict::new(
                    recipe.goals.clone(),
                    conclusions,
                    totals,
                    Bulk::Store(store),
                );
                Ok(RecheckVerdict { is_resumed, workshop, ..verdict })
            }
            Err(error) => {
                let is_worth_keeping =
                    !matches!(error, Error::Rejected(_)) && totals_of(&store) != Totals::default();
                drop(store);
                match workshop {
                    Some(workshop) if is_worth_keeping => workshop.say_it_is_kept(&*self.observer),
                    Some(workshop) => workshop.clear_away(),
                    None => {}
                }
                Err(error)
            }
        }
    }

    /// Checks all of another store. That store is only read, and its marks count for nothing.
    pub fn store(&self, path: &Path) -> Result<RecheckVerdict> {
        Store::require(path)?;
        let other = Store::open_scratch(Some(path), Some(self.disk.clone()))?;
        let evicted = other
            .catalogue()
            .blocks()
            .flat_map(|it| it.segments())
            .filter(|it| it.place.is_none())
            .map(|it| u64::from(it.facts.bytes))
            .sum::<u64>();
        // Its journal needs tables of about its own size.
        self.make_room(evicted.saturating_add(2 * other.catalogue().batch_bytes()))?;
        other.begin_audit()?;
        let (mut campaign, stop) = (self.campaign(other)?, self.stop);
        announce_remaking(&campaign, stop)?;
        if !campaign.recovering(stop, |campaign| check_all(campaign, stop))? {
            return Err(lack_of_room(&campaign, "checking the other store"));
        }
        let store = campaign.store().clone();
        let all = Vec::from_iter(store.catalogue().claims().iter().map(|it| it.claim.clone()));
        let grounds_of = |it: &_| grounds::of_stored(campaign.knowledge(), it);
        let claims = Selection::of(&store, &all, Default::default(), &grounds_of, stop)?
            .claims
            .into_iter()
            .map(|it| AcceptedClaim {
                claim: it.stored.claim,
                cases: it.stored.cases.as_deref().cloned(),
                grounds: Arc::unwrap_or_clone(it.grounds),
            });
        let verdict = RecheckVerdict::new(
            Goals::default(),
            Conclusions::default(),
            totals_of(&store),
            Bulk::Store(store.clone()),
        );
        let openings = Checkpoint::decode(store.checkpoint()).openings;
        Ok(RecheckVerdict { claims: claims.collect(), openings, ..verdict })
    }

    fn show(&self, piece: &Piece) {
        match piece {
            Piece::Segment(segment) => {
                self.observer.advance(segment.head.shapes.into());
                if segment.head.index == 0 {
                    self.observer.found_block(segment.head.shapes.into());
                }
            }
            Piece::Batch(batch) => self.observer.found_finite(batch.members.into()),
            Piece::Claim(_) | Piece::Cases(_) => {}
        }
    }
}
