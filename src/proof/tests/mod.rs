//! Every forgery here goes through a real file, so its checksum is valid.

mod blocks;
mod cases;
mod claims;
mod files;
mod gcd3;
mod members;
mod statements;
mod stores;

use super::*;
use crate::budget::Budget;
use crate::engines::SegmentId;
use crate::engines::finite::FiniteEngine;
use crate::engines::testing::Blocks;
use crate::error::{Error, Result};
use crate::format::claim::Claim;
use crate::format::claim::Step;
use crate::format::journal::Batch;
use crate::format::segment::Segment;
use crate::stop::Stop;
use crate::testing::position;
use parking_lot::Mutex;
use std::path::Path;

const MEMORY: u64 = 32 << 20;

fn claim(position: &[u32], step: Step) -> Claim {
    Claim { position: position.to_vec(), step }
}

/// A goal that needs no piece, for tests of the pieces alone.
fn any_goal() -> Claim {
    claim(&[5], Step::Prime)
}

fn write(goal: &Claim, pieces: &[Piece]) -> Vec<u8> {
    let heading = Heading { goals: Goals::of_claims(vec![goal.clone()]), recipe: None };
    let mut writer = ProofWriter::new(vec![], Path::new("test.proof"), &heading).unwrap();
    pieces.iter().for_each(|piece| writer.write(piece).unwrap());
    writer.finish().unwrap()
}

fn limits() -> Limits {
    Limits { memory: MEMORY, disk: Default::default(), directory: tempfile::env::temp_dir() }
}

fn read_all(file: &[u8]) -> Result<(Goals, Checked)> {
    let (file, stop) = (ProofReader::new(file, Path::new("test.proof"), MEMORY)?, Stop::default());
    Checker::new(limits(), &stop)?.check_file(file, |_| ())
}

fn read(file: &[u8]) -> Result<(Claim, Checked)> {
    read_all(file).map(|(mut goals, checked)| (goals.claims.remove(0), checked))
}

/// The reason for a rejection, if there is one.
#[track_caller]
fn rejection(goal: &Claim, pieces: &[Piece]) -> Option<String> {
    match read(&write(goal, pieces)) {
        Ok(_) => None,
        Err(Error::Rejected(reason)) => Some(reason),
        Err(error) => panic!("no verdict: {error}"),
    }
}

#[track_caller]
fn assert_accepted(goal: &Claim, pieces: &[Piece]) {
    assert_eq!(rejection(goal, pieces), None);
}

#[track_caller]
fn assert_rejected(goal: &Claim, pieces: &[Piece], why: &str) {
    let reason = rejection(goal, pieces).expect("a forgery is accepted");
    assert!(reason.contains(why), "{reason}");
}

/// The tablebase's segments for the cone of a position with gcd 2 or 3 through `index`. Its own come last.
fn cone(numbers: &[u32], index: u32) -> Vec<Segment> {
    let blocks = Blocks::default();
    blocks.cover(&SegmentId::first_of(&position(numbers)).unwrap().at(index));
    blocks.into_ordered()
}

fn pieces_of(segments: &[Segment]) -> Vec<Piece> {
    segments.iter().cloned().map(Piece::Segment).collect()
}

fn finite_engine() -> FiniteEngine {
    FiniteEngine::new(crate::pool::Pool::new(MEMORY).borrow(MEMORY, &Stop::default()).unwrap())
}

/// What `engine` journals as it decides a finite position.
fn journal(engine: &mut FiniteEngine, numbers: &[u32]) -> Vec<Batch> {
    let batches = Mutex::new(vec![]);
    let keep = |batch| {
        batches.lock().push(batch);
        Ok(())
    };
    engine.solve(&position(numbers), &[], &Stop::default(), &keep).unwrap();
    batches.into_inner()
}
