//! What the grower is given is checked, and a split can be read as values.

use tree::{GrowError, Monotone};

use crate::*;

fn two_steps() -> (Data, Grower) {
    let grads = vec![-10.0, -10.0, -50.0, -50.0];
    let data = Data::new(&Schema::numeric(1), &[1.0, 1.0, 2.0, 2.0], grads, vec![1.0; 4]);
    let grower = Grower::new(data.index.layout(), params(|p| p.reg_lambda = 0.0));
    (data, grower)
}

fn fit(data: &Data, params: GrowParams) -> Result<Tree, GrowError> {
    let mut grower = Grower::new(data.index.layout(), params);
    grower.fit(&data.index, &data.grads, &data.hessians, Draws::new(0))
}

#[test]
fn a_gradient_that_is_not_finite_is_refused_in_any_shard() {
    let ((good, mut grower), (mut bad, _)) = (two_steps(), two_steps());
    bad.grads[0] = f64::NAN;
    let [mut first, mut second] = [Workspace::default(), Workspace::default()];
    let mut shards = [(&good, &mut first), (&bad, &mut second)]
        .map(|(data, work)| MemoryRows::new(&data.index, &data.grads, &data.hessians, work));
    assert!(matches!(grower.grow(&mut shards[..], Draws::new(0)), Err(GrowError::NotFinite(_))));
}

#[test]
fn settings_out_of_range_are_refused_by_name() {
    let data = Data::random(1, 50, 0);
    type Setter = fn(&mut GrowParams, f64);
    let numbers: [(&str, Setter); 10] = [
        ("reg_lambda", |p, x| p.reg_lambda = x),
        ("reg_alpha", |p, x| p.reg_alpha = x),
        ("min_child_weight", |p, x| p.min_child_weight = x),
        ("min_split_gain", |p, x| p.min_split_gain = x),
        ("prune_gain", |p, x| p.prune_gain = x),
        ("max_delta_step", |p, x| p.max_delta_step = Some(x)),
        ("cat_smooth", |p, x| p.cat_smooth = x),
        ("colsample_bytree", |p, x| p.colsample_bytree = x),
        ("colsample_bylevel", |p, x| p.colsample_bylevel = x),
        ("colsample_bynode", |p, x| p.colsample_bynode = x),
    ];
    let refuses = |params, name| fit(&data, params).unwrap_err().to_string().starts_with(name);
    for (name, set) in numbers {
        for value in [f64::NAN, -1.0, f64::INFINITY] {
            assert!(refuses(params(|p| set(p, value)), name), "{name} = {value}");
        }
        assert!(fit(&data, params(|p| set(p, 0.5))).is_ok());
    }
    assert!(refuses(params(|p| p.colsample_bynode = 80.0), "colsample_bynode"));
    assert!(refuses(params(|p| p.interactions = vec![vec![0, DENSE]]), "interactions"));
    let rising = vec![Monotone::Increasing; CATEGORICAL + 1];
    assert!(refuses(params(|p| p.monotone = rising), "monotone"));
}

#[test]
fn rows_that_do_not_suit_the_grower_are_refused() {
    let ((data, mut grower), other) = (two_steps(), Data::random(1, 4, 0));
    let mut fit = |index, hessians: &[f64]| grower.fit(index, &data.grads, hessians, Draws::new(0));
    assert_eq!(fit(&other.index, &[1.0; 4]), Err(GrowError::Layout));
    assert!(matches!(fit(&data.index, &[1.0; 5]), Err(GrowError::Length { hessians: 5, .. })));
    assert_eq!(fit(&data.index, &[-1.0; 4]), Err(GrowError::NoRows));
    assert_eq!(fit(&data.index, &[1.0; 4]).unwrap().nodes().len(), 3);
}

#[test]
fn a_split_reads_as_values_even_if_it_parts_missing_from_present() {
    let values = [1.0, 1.0, 3.0, 3.0, f64::NAN, f64::NAN];
    let (schema, features) = (Schema::numeric(1), [Features::row_major(&values, 1).unwrap()]);
    let cuts = Cuts::fit(&schema, &features, 300).unwrap();
    let data = Data::new(&schema, &values, vec![1.0, 1.0, 5.0, 5.0, 90.0, 90.0], vec![1.0; 6]);
    let tree = fit(&data, params(|p| p.reg_lambda = 0.0)).unwrap();
    let rule = |node: usize| &tree.nodes()[node].split.as_ref().unwrap().rule;
    assert_eq!(
        (rule(0).threshold(&cuts), rule(0).missing_goes_left()),
        (Some(f64::INFINITY), false)
    );
    assert_eq!(rule(1).threshold(&cuts), Some(2.0));
}
