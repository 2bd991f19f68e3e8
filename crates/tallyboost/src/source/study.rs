//! The scans that settle which features are used, what is derived from them, and how rows are split.

use messages::{Opt, message};

use super::RowSource;
use super::scan::{Scan, ScanOutput, unexpected_reply};
use crate::input::keys::{Repeats, RowKeys};
use crate::prepare::infer::Findings;
use crate::prepare::plan::TrainingPlan;
use crate::{Error, Result};

/// Among more rows, equal ones that are to part go by their numbers, and so by their order.
const MOST_NUMBERED: usize = 1 << 17;

/// Completes a plan whose schema is known.
pub(super) fn study(
    source: &mut impl RowSource,
    findings: &Findings,
    plan: &mut TrainingPlan,
) -> Result<()> {
    plan.leave_out_named_and_text_ids()?;
    if plan.input.is_survival {
        refuse_copies_of_events(source, plan)?;
    }
    if plan.needs_profile() {
        plan.profile = source.scan(Scan::Profile, plan)?.into_profile()?;
        leave_out_counters(source, plan)?;
        plan.choose_calendars(findings.census.as_ref());
        plan.choose_time_by();
    }
    plan.plan_bins(source.rows())?;
    choose_keys(source, plan)
}

/// Events that come as an array cannot be traced to their column, which would give them away.
fn refuse_copies_of_events(source: &mut impl RowSource, plan: &TrainingPlan) -> Result<()> {
    let ScanOutput::Censoring(rows) = source.scan(Scan::Censoring, plan)? else {
        return Err(unexpected_reply());
    };
    let ignored = plan.ignored_columns()?;
    let Some(feature) = rows.copies_of_events().find(|it| !ignored.contains(it)) else {
        return Ok(());
    };
    let name = plan.input.schema.fields.name(feature);
    Err(Error::Data(message!(
        "the feature {name:?} says in every row whether the event was seen, which is not known \
         when a prediction is made; leave it out, or give its name as {}",
        Opt::Event
    )))
}

/// Leaves out the features whose numbers count the rows. A search may bring back those that are no leak.
fn leave_out_counters(source: &mut impl RowSource, plan: &mut TrainingPlan) -> Result<()> {
    let suspects = plan.possible_counters(source.rows());
    if suspects.is_empty() {
        return Ok(());
    }
    let ScanOutput::Counters(evidence) = source.scan(Scan::Counters(suspects.clone()), plan)?
    else {
        return Err(unexpected_reply());
    };
    let counters = suspects.iter().zip(evidence).filter(|(_, evidence)| evidence.counts_rows());
    let searches = plan.asks_for_search(source.rows());
    let ids =
        counters.map(|(range, evidence)| (range.feature, searches && !evidence.follows_label()));
    plan.leave_out_ids(ids.collect())
}

/// Decides what the rows' keys come from.
pub(super) fn choose_keys(source: &mut impl RowSource, plan: &mut TrainingPlan) -> Result<()> {
    plan.input.keys = plan.named_keys();
    if plan.input.keys.is_some() || !plan.splits_by_content() {
        return Ok(());
    }
    let skipped = plan.params.ignored(&plan.input.schema, &[])?;
    // Queries are split whole, and equal rows in different ones are no copies.
    let has_queries = plan.input.roles.group.is_some();
    let sample = || source.scan(Scan::Contents(skipped.clone()), plan)?.into_contents();
    let sample = (!has_queries).then(sample).transpose()?.unwrap_or_default();
    let are_natural = sample.repeats_by_nature();
    plan.recurring_share = if are_natural { 0.0 } else { sample.recurring_share() };
    if are_natural && source.rows() > MOST_NUMBERED {
        return Ok(());
    }
    plan.input.keys = Some(RowKeys::Content { skipped: skipped.clone(), repeats: None });
    if are_natural {
        let ScanOutput::RowKeys(pieces) = source.scan(Scan::RowKeys, plan)? else {
            return Err(unexpected_reply());
        };
        let repeats = Some(Repeats::new(pieces.into_values().flatten(), sample.copy_factors()));
        plan.input.keys = Some(RowKeys::Content { skipped, repeats });
    }
    Ok(())
}
