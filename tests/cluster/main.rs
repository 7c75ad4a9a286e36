//! Cluster runs, with real processes and a real server on loopback.
//!
//! They need NATS_SERVER to name the server's program, so they are ignored unless asked for, as
//! scripts/test does. SYLVER_TEST_CONE names a larger cone to build, such as `16,26`.

#[path = "../common/mod.rs"]
mod common;

mod access;
mod faults;
mod impostor;
mod rig;
mod runs;
mod stalls;
mod wrong_results;

// The impostor speaks the protocol and forges frames, with the program's own definitions.
#[allow(dead_code)]
#[path = "../../src/cluster/protocol.rs"]
mod protocol;
#[allow(dead_code)]
#[path = "../../src/store"]
mod store {
    pub mod frame;
    pub mod record;
}

use common::Folder;
use serde_json::Value;
use std::sync::LazyLock;
use sylver_base::error;
use sylver_checker::format;

/// A cone as one machine builds it.
struct Reference {
    options: String,
    blocks: Value,
    export: String,
    /// The store's log.
    packs: Vec<Vec<u8>>,
}

/// It takes long enough for a fault to come in mid-run.
static CONE: LazyLock<Reference> = LazyLock::new(|| Reference::build("16,22"));
static SMALL_CONE: LazyLock<Reference> = LazyLock::new(|| Reference::build("16,20,34"));

impl Reference {
    fn build(root: &str) -> Self {
        let root = std::env::var("SYLVER_TEST_CONE").unwrap_or(root.into());
        let (folder, options) =
            (Folder::new(), format!("--position {root} --whole-cone --rows 512"));
        let blocks = folder.json(&format!("search {options} --store local"))["blocks"].clone();
        let files =
            std::fs::read_dir(folder.path("local/packs")).unwrap().map(|f| f.unwrap().path());
        let packs =
            files.filter(|path| path.extension().is_some_and(|extension| extension == "pack"));
        let packs = packs.map(|path| std::fs::read(path).unwrap()).collect();
        Reference { options, blocks, export: rig::export(&folder, "local"), packs }
    }

    /// The size that a store's log has after so many tenths of the run.
    fn tenths(&self, tenths: u64) -> u64 {
        self.packs.iter().map(|pack| pack.len() as u64).sum::<u64>() * tenths / 10
    }

    #[track_caller]
    fn assert_built(&self, rig: &rig::Rig, store: &str, summary: &Value) {
        assert_eq!(
            [&summary["blocks"], &summary["verified_blocks"]],
            [&self.blocks; 2],
            "{summary}"
        );
        assert!(self.export.contains("\"gcd\":2") && rig.export(store) == self.export);
    }
}
