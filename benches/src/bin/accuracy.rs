//! The loss on each real data set: `accuracy [holdout=SEED] [SET]... [PARAMETER=VALUE]...`.
//! `cargo xtask accuracy` builds and runs it.

use anyhow::{Result, ensure};
use benches::real::{DataSet, Split, data_sets};
use gbm::{Params, Preset, Settings};

fn main() -> Result<()> {
    let (mut settings, mut split, mut names) =
        (Settings::new(Preset::Plain), Split::Test, Vec::new());
    let mut sets = data_sets()?;
    for argument in std::env::args().skip(1) {
        match argument.split_once('=') {
            Some(("holdout", seed)) => split = Split::Holdout(seed.parse()?),
            Some((name, value)) => drop(settings.set(name, value)?),
            None => {
                ensure!(
                    sets.iter().any(|set| set.name == argument),
                    "there is no data set {argument}"
                );
                names.push(argument);
            }
        }
    }
    sets.retain(|set| names.is_empty() || names.contains(&set.name));
    let params = settings.resolve()?;
    match split {
        Split::Test => compare(&sets, &params),
        Split::Holdout(_) => sets.iter().try_for_each(|set| {
            println!("{}: {:.6}", set.name, set.loss(&params, split)?);
            Ok(())
        }),
    }
}

/// Prints a Markdown table of test losses beside the peers'.
fn compare(sets: &[DataSet], params: &Params) -> Result<()> {
    println!("| data set | Tallyboost | XGBoost | LightGBM | over the better peer |");
    println!("|---|--:|--:|--:|--:|");
    let (mut log_ratios, mut behind) = (0.0, Vec::new());
    for set in sets {
        let ours = set.loss(params, Split::Test)?;
        let [xgboost, lightgbm] = [set.matched_loss("xgboost")?, set.matched_loss("lightgbm")?];
        let (better, worse) = (xgboost.min(lightgbm), xgboost.max(lightgbm));
        let digits = if ours < 10.0 { 5 } else { 0 };
        let losses = [ours, xgboost, lightgbm].map(|loss| format!("{loss:.digits$}"));
        println!("| {} | {} | {:.3} |", set.name, losses.join(" | "), ours / better);
        log_ratios += (ours / better).ln();
        if ours > if set.is_ranking() { worse + 0.01 } else { worse * 1.01 } {
            behind.push(set.name.as_str());
        }
    }
    let mean = (log_ratios / sets.len() as f64).exp();
    println!("| geometric mean | | | | **{mean:.3}** |");
    ensure!(behind.is_empty(), "more than 1% (0.01 NDCG) behind both peers: {}", behind.join(", "));
    ensure!(mean <= 1.01, "the geometric mean is more than 1% above the better peer's");
    Ok(())
}
