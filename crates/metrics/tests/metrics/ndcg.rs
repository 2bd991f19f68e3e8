//! NDCG, and the queries that it needs.

use exact::Draws;
use metrics::Metric::Ndcg;
use metrics::{MetricSummary, Scored};

use crate::{assert_score, refused};

#[test]
fn it_matches_worked_values() {
    let second = 1.0 / 3f64.log2();
    let of = |labels, scores| Scored::new(labels, scores, 1).groups(Some(&[4; 3]));
    let query = of(&[1.0, 0.0, 2.0], &[9.0, 5.0, -1.0]);
    assert_score(Ndcg(1), query, 1.0 / 3.0);
    assert_score(Ndcg(2), query, 1.0 / (3.0 + second));
    assert_score(Ndcg(usize::MAX), query, 2.5 / (3.0 + second));
    assert_score(Ndcg(1), of(&[0.5, 0.0, 1.0], &[3.0, 2.0, 1.0]), 2f64.sqrt() - 1.0);
    assert_score(Ndcg(3), of(&[0.0; 3], &[1.0, 2.0, 3.0]), 1.0);
    // The cut-off falls inside a tie.
    assert_score(
        Ndcg(2),
        of(&[1.0, 0.0, 2.0], &[1.0, 0.0, -0.0]),
        (1.0 + 1.5 * second) / (3.0 + second),
    );
}

#[test]
fn a_query_weighs_the_mean_of_its_rows_that_count() {
    let (labels, scores) = ([0.0, 1.0, 9.0, 1.0, 0.0, 1.0], [2.0, 1.0, 3.0, 2.0, 1.0, 0.0]);
    let scored = Scored::new(&labels, &scores, 1).groups(Some(&[7, 7, 7, 2, 2, 5]));
    assert_score(Ndcg(1), scored.weights(Some(&[1.0, 5.0, 0.0, 1.0, 1.0, 0.0])), 1.0 / 4.0);
}

/// Labels, scores with many ties, and weights of which a fifth are 0, for rows of a query and a number.
fn summarise(rows: &[(u32, u64)]) -> MetricSummary {
    let column = |key, shape: fn(f64) -> f64| -> Vec<f64> {
        let draw = |&(query, row): &(u32, u64)| Draws::new(key).key(query.into()).unit(row);
        rows.iter().map(draw).map(shape).collect()
    };
    let (labels, scores) = (column(1, |u| u * u * 4.0), column(2, |u| (u * 9.0).floor()));
    let weights = column(3, |u| (u - 0.2).max(0.0));
    let ids: Vec<u32> = rows.iter().map(|row| row.0).collect();
    let scored = Scored::new(&labels, &scores, 1).weights(Some(&weights)).groups(Some(&ids));
    Ndcg(5).summarise(&scored).unwrap()
}

#[test]
fn order_threads_and_shards_never_cut_a_query_or_change_a_bit() {
    // One query is longer than a thread's share of rows.
    let length = |query: u32| if query == 900 { 20_000 } else { 1 + u64::from(query) % 41 };
    let rows_of = |query| (0..length(query)).map(move |row| (query, row));
    let mut merged = summarise(&[]);
    for query in 0..1500 {
        let sent = postcard::to_stdvec(&summarise(&rows_of(query).collect::<Vec<_>>())).unwrap();
        merged.merge(&postcard::from_bytes(&sent).unwrap()).unwrap();
    }
    let reversed: Vec<_> = (0..1500).flat_map(rows_of).rev().collect();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let whole = pool.install(|| summarise(&reversed)).value().unwrap();
    assert_eq!(merged.value().unwrap().to_bits(), whole.to_bits());
}

#[test]
fn bad_queries_are_refused() {
    let of = |labels, ids| Scored::new(labels, &[0.1, 0.2, 0.3], 1).groups(ids);
    refused(Ndcg(3), of(&[1.0; 3], None), "ndcg@3 needs to know the query");
    refused(Ndcg(3), of(&[1.0; 3], Some(&[0, 0])), "2 query ids for 3 rows");
    refused(Ndcg(3), of(&[1.0; 3], Some(&[8, 1, 8])), "row 2 returns to query 8");
    refused(Ndcg(3), of(&[1.0, -1.0, 0.0], Some(&[0; 3])), "row 1 has the label -1");
    refused(Ndcg(3), of(&[1.0, 0.0, 513.0], Some(&[0; 3])), "row 2 has the label 513");
    refused(Ndcg(3), Scored::new(&[1.0], &[0.5; 2], 2).groups(Some(&[0])), "in rows of 2");
}
