//! The parameter table, and settings over a preset.

use gbm::GrowPolicy::{Depthwise, Lossguide};
use gbm::{ParamError, Params, Preset, Settings};

fn resolve(pairs: &[(&str, &str)]) -> Result<Params, ParamError> {
    let mut settings = Settings::default();
    pairs.iter().try_for_each(|(name, text)| settings.set(name, text).map(drop))?;
    settings.resolve()
}

#[test]
fn the_default_is_the_plain_preset() {
    let params = Params::default();
    assert_eq!((params.rounds, params.learning_rate, params.max_depth), (100, 0.1, 6));
    assert_eq!((params.reg_lambda, params.min_child_weight, params.max_bin), (1.0, 1.0, 256));
    assert_eq!((params.grow_policy, params.max_leaves), (Depthwise, 0));
    assert_eq!(resolve(&[("preset", "Plain")]).unwrap(), params);
    assert_eq!(Settings::default().preset, Preset::Auto);
}

#[test]
fn every_entry_has_help_and_reads_back_its_own_text() {
    let mut changed = Params::default();
    (changed.learning_rate, changed.seed, changed.grow_policy) = (0.1 + 0.2, u64::MAX, Lossguide);
    let mut copy = Params::default();
    changed.pairs().iter().for_each(|(name, text)| copy.set(name, text).unwrap());
    assert_eq!(copy, changed);
    for entry in Params::TABLE {
        assert!(entry.help.starts_with(char::is_uppercase) && entry.help.ends_with('.'));
        copy.set(entry.name, &entry.default_text()).unwrap();
    }
    assert_eq!(copy, Params::default());
}

#[test]
fn spellings_of_one_value_give_the_same_record() {
    let typed = [("max_depth", "-1"), ("reg_alpha", "-0"), ("learning_rate", " 1e-1 ")];
    assert_eq!(resolve(&typed).unwrap().pairs(), resolve(&[("max_depth", "0")]).unwrap().pairs());
    assert_eq!(resolve(&[("grow_policy", "LossGuide")]).unwrap().grow_policy, Lossguide);
}

#[test]
fn values_out_of_range_are_refused_by_name() {
    for (name, refused, accepted) in [
        ("max_bin", &["1", "65537", "2.5", ""][..], &["2", "65536"][..]),
        ("learning_rate", &["0", "-1", "nan", "inf", "0,1"], &["5e-324", "2"]),
        ("reg_lambda", &["-1e-9", "1e999"], &["0", "1e300"]),
        ("max_depth", &["-2", "4294967296"], &["-1", "0"]),
        ("grow_policy", &["best"], &["depthwise"]),
        ("preset", &["fast"], &["auto"]),
    ] {
        for text in refused {
            let message = resolve(&[(name, text)]).unwrap_err().to_string();
            assert!(message.starts_with(name) && message.contains(text), "{message}");
        }
        assert!(accepted.iter().all(|text| resolve(&[(name, text)]).is_ok()), "{name}");
    }
    let mut params = Params::default();
    params.max_bin = 1;
    let message = params.validate().unwrap_err().to_string();
    assert_eq!(message, "max_bin must be a whole number from 2 to 65536, not \"1\"");
}

#[test]
fn an_unknown_name_suggests_the_nearest() {
    for (name, nearest) in [
        ("learning-rate", "learning_rate"),
        ("MAX_DEPHT", "max_depth"),
        ("n_estimator", "rounds"),
        ("num_leafs", "max_leaves"),
        ("zebra", ""),
        ("presets", "preset"),
    ] {
        assert_eq!(
            resolve(&[(name, "1")]),
            Err(ParamError::Unknown { name: name.into(), nearest })
        );
    }
    assert_eq!(
        resolve(&[("threads", "2")]),
        Err(ParamError::RunSetting { name: "threads".into() })
    );
}

#[test]
fn every_foreign_spelling_has_one_meaning_and_takes_a_value() {
    let names: Vec<_> = Settings::foreign_names().collect();
    for (i, name) in names.iter().enumerate() {
        assert!(!names[..i].contains(name) && gbm::Parameter::named(name).is_err(), "{name}");
    }
    for entry in Params::TABLE {
        let text = entry.default_text();
        for alias in entry.aliases() {
            assert_eq!(resolve(&[(alias, &text)]), resolve(&[(entry.name, &text)]), "{alias}");
        }
    }
    assert!(Settings::check_spellings(&[("eta", "0.5"), ("learning_rate", "5e-1")]).is_ok());
    assert!(Settings::check_spellings(&[("eta", "0.5"), ("learning_rate", "0.1")]).is_err());
    assert!(resolve(&[("extra_trees", "true"), ("random_thresholds", "4")]).is_err());
}

#[test]
fn a_leaf_limit_implies_only_what_is_not_set() {
    let shape = |pairs: &[_]| resolve(pairs).map(|p| (p.grow_policy, p.max_depth)).unwrap();
    let leaves = ("max_leaves", "31");
    assert_eq!(shape(&[leaves]), (Lossguide, 0));
    assert_eq!(shape(&[leaves, ("grow_policy", "lossguide")]), (Lossguide, 0));
    assert_eq!(shape(&[("max_depth", "6"), leaves]), (Lossguide, 6));
    assert_eq!(shape(&[leaves, ("grow_policy", "depthwise")]), (Depthwise, 6));
    assert_eq!(shape(&[("max_leaves", "0")]), (Depthwise, 6));
    assert_eq!(shape(&[("grow_policy", "lossguide")]), (Lossguide, 6));
}

#[test]
fn lists_read_their_short_and_json_forms_and_refuse_the_rest() {
    for (name, forms, refused) in [
        (
            "monotone_constraints",
            &[r#"{"a":1,"b=c":-1}"#, " b=c = -1, a=+1, d=0,"][..],
            &["a", "a=2", "a=1,a=-1", "(1,0,-1)"][..],
        ),
        ("interaction_constraints", &[r#"[["a","b c"],["d"]]"#, "a, b c; d;"], &["[[0,1]]", "[a]"]),
        ("quantiles", &["[0.1,0.9]", "0.1, .9"], &["", "0", "1", "0.9,0.1", "0.5,0.5", "nan"]),
        (
            "class_weight",
            &[r#"{"no":1.0,"yes":5.0}"#, "yes=5,no=1"],
            &["a=0", "a=inf", "a=nan", "5"],
        ),
        ("class_weight", &["none", "None", "", "{}"], &[]),
    ] {
        let text =
            |form| gbm::Parameter::named(name).unwrap().text(&resolve(&[(name, form)]).unwrap());
        forms.iter().for_each(|form| assert_eq!(text(form), forms[0]));
        for form in refused {
            assert!(resolve(&[(name, form)]).unwrap_err().to_string().starts_with(name), "{form}");
        }
    }
}

/// The values are those that XGBoost's `save_config` and a LightGBM model file show.
#[test]
fn presets_hold_their_libraries_defaults() {
    let shared = "rounds=100 reg_alpha=0 min_split_gain=0 max_delta_step=0 subsample=1 \
                  colsample_bytree=1 colsample_bynode=1 scale_pos_weight=1";
    let xgboost = "learning_rate=0.3 max_depth=6 max_leaves=0 grow_policy=depthwise reg_lambda=1 \
                   min_child_weight=1 max_bin=256 max_cat_threshold=64";
    let lightgbm = "learning_rate=0.1 max_depth=0 max_leaves=31 grow_policy=lossguide reg_lambda=0 \
                    min_child_weight=0.001 min_child_samples=20 max_cat_threshold=32 cat_smooth=10 \
                    huber_delta=0.9 quantiles=[0.9] tweedie_variance_power=1.5 lambdamart_truncation=30";
    for (preset, own) in [(Preset::Xgboost, xgboost), (Preset::Lightgbm, lightgbm)] {
        for item in shared.split(' ').chain(own.split(' ')) {
            let (name, text) = item.split_once('=').unwrap();
            assert_eq!(gbm::Parameter::named(name).unwrap().text(&preset.params()), text, "{name}");
        }
    }
    let capped = resolve(&[("preset", "xgboost"), ("max_leaves", "31")]).unwrap();
    assert_eq!((capped.grow_policy, capped.max_depth), (Depthwise, 6));
}
