//! The options that say how a table is written, and where.

use crate::cli::Common;
use crate::error::{Error, Result};
use crate::export::grid::GridFormat;
use crate::output::Destination;
use clap::ValueEnum;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct GridOptions {
    /// [default: by the extension of --out, or else text]
    #[arg(long, global = true, value_enum, ignore_case = true)]
    format: Option<GridFormat>,
    /// Write LaTeX with just the table, for \input. It needs no package
    #[arg(long, global = true)]
    fragment: bool,
    /// Write to this file, in full or not at all [default: `-`, standard output]
    #[arg(long, short, global = true, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl GridOptions {
    pub fn are_given(&self) -> bool {
        self.format.is_some() || self.fragment || self.out.is_some()
    }

    pub fn destination(&self, common: &Common) -> Result<Destination> {
        Destination::of(self.out.as_deref().unwrap_or(Path::new("-")), common.store_path())
    }

    pub fn format(&self, common: &Common) -> Result<GridFormat> {
        if common.json && (self.format.is_some() || self.fragment) {
            return Err(Error::Input("give either --json, or --format and --fragment".into()));
        }
        let extension = self.out.as_deref().and_then(|path| path.extension()?.to_str());
        let by_extension = extension.and_then(|extension| match extension {
            "tex" => Some(GridFormat::Latex),
            "md" => Some(GridFormat::Markdown),
            other => GridFormat::from_str(other, true).ok(),
        });
        match (self.format.or(by_extension), self.fragment) {
            (None | Some(GridFormat::Latex), true) => Ok(GridFormat::LatexFragment),
            (Some(_), true) => {
                Err(Error::Input("--fragment is for LaTeX, and not for this format".into()))
            }
            (format, false) => Ok(format.unwrap_or(GridFormat::Text)),
        }
    }
}
