//! Free text beside other columns, from training to explanations.

use std::sync::{Arc, Mutex};

use tallyboost::gbm::{Importance, Node};
use tallyboost::shards::{Cluster, Reply, Request, Worker};
use tallyboost::tables::RowValue;
use tallyboost::{Explainer, ExplainerOptions, Predictor, StorageOptions};

use crate::*;

const HEADER: &str = "x,note,day,shop,w,y";
/// Every kind of derived feature, with no search.
const FIXED: &str = "weight='w'; rounds=12; learning_rate=0.5; max_depth=3; \
                     category_encoding='statistics'; fallbacks='shop'";

fn note(row: usize) -> String {
    const WORDS: [&str; 14] = [
        "the", "parcel", "came", "today", "and", "was", "it", "very", "small", "not", "good",
        "broken", "<", "again",
    ];
    let word = |place: u64| WORDS[(unit(20 + place, row) * 14.0) as usize];
    Vec::from_iter((0..7).map(word)).join(" ")
}

/// The label follows a word, a pair of words, a number, the weekday and the shop.
fn line(row: usize) -> String {
    let (x, day, shop) = (noise(1, row), row % 60, row % 7 * row % 11);
    let note = if row.is_multiple_of(25) { String::new() } else { note(row) };
    let has = |part: &str| f64::from(note.contains(part));
    let of_text = 4.0 * has("broken") - 3.0 * has("not good") + has("<");
    let y = of_text + x + 2.0 * f64::from(day % 7 > 4) + shop as f64 / 5.0;
    format!("{x},{note},{},s{shop},{},{y}", date(day), 1 + row % 3)
}

fn notes(rows: impl IntoIterator<Item = usize>) -> Table {
    table(HEADER, rows.into_iter().map(line))
}

fn recipe(lines: &str) -> Recipe {
    Recipe::from_toml(&format!("target='y'; {lines}").replace("; ", "\n")).unwrap()
}

/// The features that each tree splits on.
fn splits(model: &Model) -> impl Iterator<Item = Vec<u32>> {
    let feature = |node| if let Node::Split { feature, .. } = node { Some(feature) } else { None };
    model.trees().iter().map(move |tree| tree.nodes().filter_map(feature).collect())
}

#[test]
fn words_and_pairs_are_learned_without_naming_the_column() {
    let model = fit(&notes(0..500), "drop='w'; rounds=60");
    let rmse = score(&model, &notes(1000..1500), "rmse");
    assert!(rmse < 0.55, "{rmse}");
    let tokens = model.token_importance(1, Importance::Gain).unwrap();
    assert_eq!(tokens[0].0, "broken");
    assert!(tokens[..4].iter().any(|it| it.0 == "not good"), "{tokens:?}");
    let gains = model.importance(Importance::Gain).unwrap();
    assert!(gains.len() == 4 && gains.iter().all(|&gain| gain <= gains[1]), "{gains:?}");
}

/// Sentences that say nothing about the label, beside [`line`].
fn with_remarks(rows: std::ops::Range<usize>) -> Table {
    table(
        &format!("remark,{HEADER}"),
        rows.map(|row| format!("{},{}", note(row + 5000), line(row))),
    )
}

#[test]
fn the_search_leaves_out_a_text_that_does_not_help() {
    let rows = with_remarks(0..300);
    let ignores = |model: &Model, name| model.parameter("ignored_features").unwrap().contains(name);
    let lines = "drop=['w', 'day', 'shop']; rounds=25";
    let model = fit(&rows, lines);
    assert!(ignores(&model, "remark") && !ignores(&model, "note"));
    assert!(score(&model, &with_remarks(300..600), "rmse") < 1.3);
    assert_eq!(train(&Job::new(rows.clone(), &Recipe::of(&model).unwrap()).unwrap()).model, model);
    let on_disk = Job::streaming(Arc::new(rows.clone()), &recipe(lines), &limited(), None).unwrap();
    assert_eq!(train(&on_disk).model, model);
    assert!(!ignores(&fit(&rows, &format!("{lines}; text='remark'")), "remark"));
}

#[test]
fn a_text_that_no_tree_reads_changes_no_prediction_and_can_be_exported() {
    let (rows, ignoring) = (notes(0..400), format!("{FIXED}; ignored_features=['note']"));
    let model = fit(&rows, &format!("{ignoring}; text='note'"));
    let expected = predict(&fit(&rows, &ignoring), &rows);
    assert_eq!(predict(&model, &rows), expected);
    assert_eq!(predict(&model.without_texts(false).unwrap(), &rows), expected);
    assert!(interop::export(&model, interop::Format::Onnx).is_ok());
    assert!(fit(&rows, FIXED).without_texts(false).is_none());
}

fn limited() -> StorageOptions {
    let mut storage = StorageOptions::default();
    storage.limit_memory("4GB").unwrap();
    storage
}

struct Workers(Mutex<Vec<Worker>>);

impl Cluster for Workers {
    fn ask(&self, request: &Request) -> tallyboost::Result<Reply> {
        let mut total = Reply::default();
        for worker in self.0.lock().unwrap().iter_mut() {
            let reply = worker.answer(&Request::from_bytes(&request.to_bytes())?)?;
            total.merge(Reply::from_bytes(&reply.to_bytes())?)?;
        }
        Ok(total)
    }
}

#[test]
fn the_model_is_the_same_in_any_order_from_disk_and_on_a_cluster() {
    let lines = format!("{FIXED}; holdout=0.2; early_stopping_rounds=3");
    let (model, recipe) = (fit(&notes(0..400), &lines), recipe(&lines));
    assert!(model.tree_text(0).unwrap().contains("has(note, broken) <= 0.5"));
    assert_eq!(fit(&notes((0..400).rev()), &lines), model);

    let on_disk = Job::streaming(Arc::new(notes(0..400)), &recipe, &limited(), None).unwrap();
    assert_eq!(train(&on_disk).model, model);

    // The first part alone would be categories.
    let workers = [0..10, 10..400].into_iter().enumerate().map(|(number, rows)| {
        let mut worker = Worker::default();
        worker.add(0, number, Arc::new(notes(rows)));
        worker
    });
    let cluster = Arc::new(Workers(Mutex::new(workers.collect())));
    assert_eq!(train(&Job::on_cluster(cluster, &recipe, None).unwrap()).model, model);
}

#[test]
fn it_is_made_again_from_its_recipe_or_its_first_rounds() {
    let (rows, lines) =
        (notes(0..400), "drop='w'; learning_rate=0.5; category_encoding='statistics'");
    let model = fit(&rows, &format!("{lines}; rounds=6"));
    assert_eq!(Model::from_bytes(model.to_json().as_bytes()).unwrap(), model);
    assert_eq!(train(&Job::new(rows.clone(), &Recipe::of(&model).unwrap()).unwrap()).model, model);
    let start = fit(&rows, &format!("{lines}; rounds=2"));
    assert_eq!(train(&Job::continuing(rows, &recipe("rounds=6"), start).unwrap()).model, model);
}

#[test]
fn scoring_sees_the_features_that_training_did() {
    let (rows, lines) = (notes(0..400), format!("{FIXED}; absent_is_missing=true"));
    for lines in [FIXED, &lines] {
        let model = fit(&rows, lines);
        let names = model.derived().iter().map(|it| it.name());
        let weekday = model.schema().width() + names.take_while(|it| !it.contains("week")).count();
        assert!(splits(&model).flatten().any(|feature| feature as usize == weekday));
        assert!(score(&model, &rows, "rmse") < 0.5);

        let (all, predictor) = (predict(&model, &rows), Predictor::new(model));
        for (row, expected) in all.into_iter().enumerate().take(30) {
            let line = line(row);
            let cells: Vec<_> = line.split(',').take(4).map(RowValue::Text).collect();
            assert_eq!(
                predictor.predict_row(&cells, &Default::default()).unwrap().values,
                [expected]
            );
        }
    }
}

#[test]
fn explanations_are_of_the_column_and_the_report_shows_its_words() {
    let model = fit(&notes(0..400), FIXED);
    let (rows, mut options) = (notes(400..480), ExplainerOptions::default());
    for background in [None, Some(notes(0..20))] {
        options.background = background;
        let found = Explainer::new(&model, options.clone()).unwrap().explain(&rows).unwrap();
        assert_eq!(found.width, 5);
        for ((values, margin), row) in found.values.chunks(5).zip(predict(&model, &rows)).zip(400..)
        {
            assert!((values.iter().sum::<f64>() - margin).abs() < 1e-9);
            let has = |part| line(row).contains(part);
            assert!(has("not good") || has("broken") == (values[1] > 0.0), "{values:?}");
        }
    }
    let page = Explainer::new(&model, options).unwrap().report_on(&rows).unwrap().0.to_html("t");
    for part in ["Words of <bdi>note</bdi>", ">broken</bdi>", ">broken</text>", ">&#60;</bdi>"] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn constraints_on_the_column_reach_its_tokens() {
    let (rows, common) = (notes(0..400), "drop='w'; rounds=8; learning_rate=0.5");
    let apart = fit(&rows, &format!("{common}; interaction_constraints=[['note'], ['x']]"));
    let is_text = |&feature: &u32| feature == 1 || apart.as_token(feature).is_some();
    assert!(splits(&apart).any(|features| features.len() > 1 && features.iter().all(is_text)));
    assert!(splits(&apart).all(|it| it.iter().all(is_text) || !it.iter().any(is_text)));

    let ignoring = fit(&rows, &format!("{common}; text='note'; ignored_features=['note']"));
    assert_eq!(ignoring.importance(Importance::Splits).unwrap()[1], 0.0);
    for lines in ["ignored_features=['note']", "portable=true"] {
        assert_eq!(job(&rows, lines).schema().texts().count(), 0, "{lines}");
    }
    let refused = job(&rows, &format!("{common}; monotone_constraints={{note=1}}"));
    let error = refused.train(|_| Continue(())).unwrap_err().to_string();
    assert!(error.contains("numeric feature"), "{error}");
}
