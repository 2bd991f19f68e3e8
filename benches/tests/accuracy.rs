//! Test losses on real data, against XGBoost's at the same settings.

use benches::real::{Split, data_sets};

#[test]
#[ignore = "needs TALLYBOOST_DATA"]
fn plain_is_within_a_percent_of_xgboost() {
    let sets = data_sets().unwrap();
    for name in ["california_housing", "sgemm", "adult", "letter", "mnist_5k", "motor_claims"] {
        let set = sets.iter().find(|set| set.name == name).unwrap();
        let ours = set.loss(&gbm::Params::default(), Split::Test).unwrap();
        let theirs = set.matched_loss("xgboost").unwrap();
        assert!(ours <= 1.01 * theirs, "{name}: {ours} against {theirs}");
    }
}
