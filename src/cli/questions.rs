//! One campaign for a long run of questions.

use super::progress::Progress;
use super::{Common, setup};
use crate::campaign::{Campaign, Settings};
use crate::error::Result;
use std::sync::Arc;

/// The bytes that a claim takes in a store's catalogue. New claims may fill one part in `CLAIMS_PART` of
/// the memory.
const BYTES_PER_CLAIM: u64 = 600;
const CLAIMS_PART: u64 = 16;

/// Asks many questions of one campaign, whose store it opens at the first question. If that store is not
/// kept, it is dropped and opened afresh once its new claims fill their part of the memory.
pub struct Questions<'a> {
    common: &'a Common,
    settings: Settings,
    most_claims: usize,
    opened: Option<OpenCampaign>,
}

struct OpenCampaign {
    campaign: Campaign,
    progress: Arc<Progress>,
    first_claims: usize,
}

impl<'a> Questions<'a> {
    pub fn new(common: &'a Common, settings: Settings) -> Result<Self> {
        let most_claims = (common.budget()?.memory / CLAIMS_PART / BYTES_PER_CLAIM) as usize;
        Ok(Questions { common, settings, most_claims, opened: None })
    }

    /// Runs one question, and then clears the progress bars so that the answer can be printed.
    pub fn ask<T>(&mut self, question: impl FnOnce(&mut Campaign) -> Result<T>) -> Result<T> {
        let OpenCampaign { campaign, progress, .. } = self.open()?;
        let answer = question(campaign);
        progress.clear();
        answer
    }

    pub fn close(&mut self) -> Result<()> {
        self.opened.take().map_or(Ok(()), |mut opened| opened.campaign.close())
    }

    fn open(&mut self) -> Result<&mut OpenCampaign> {
        let claims = |campaign: &Campaign| campaign.store().catalogue().claims().len();
        let is_first = self.opened.is_none();
        self.opened.take_if(|opened| {
            let is_full = claims(&opened.campaign) > opened.first_claims + self.most_claims;
            is_full && !opened.campaign.store().is_kept()
        });
        let opened = match self.opened.take() {
            Some(opened) => opened,
            None => {
                let (campaign, progress) = setup::for_questions(self.common, self.settings)?;
                if is_first {
                    setup::remind_of_store(self.common, &progress);
                }
                OpenCampaign { first_claims: claims(&campaign), campaign, progress }
            }
        };
        Ok(self.opened.insert(opened))
    }
}
