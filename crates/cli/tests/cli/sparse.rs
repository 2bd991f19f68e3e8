//! libsvm files.

use crate::*;

const SPARSE: &str = "0\n1 0:1\n2 1:2\n3 0:nan 1:2\n4 0:0 1:5\n";

#[test]
fn sparse_and_dense_files_give_the_same_model() {
    let folder = Folder::new();
    folder.write("d.libsvm", SPARSE);
    folder.write("zeros.csv", "label,f0,f1\n0,0,0\n1,1,0\n2,0,2\n3,NaN,2\n4,0,5\n");
    folder.write("gaps.csv", "label,f0,f1\n0,NA,NA\n1,1,\n2,,2\n3,NaN,2\n4,0,5\n");
    for (dense, flag) in [("zeros.csv", ""), ("gaps.csv", "--absent-is-missing")] {
        let model = folder.train(&format!("{dense} --target label {flag} {PLAIN_FIT}"));
        assert!(folder.train(&format!("d.libsvm {flag} {PLAIN_FIT}")) == model);
        assert_eq!(folder.predict("d.libsvm"), folder.predict(dense));
        folder.write("c.toml", folder.ok("inspect m --config"));
        assert!(folder.train("d.libsvm --config c.toml") == model);
        folder.fails("train d.libsvm --config c.toml --drop f0 -o m", "cannot be dropped");
    }
    assert_abs_diff_eq!(
        folder.predict("d.libsvm")[..],
        [0.0, 1.0, 2.5, 2.5, 4.0][..],
        epsilon = 1e-9
    );
}

#[test]
fn base_and_width_come_from_the_model() {
    let folder = Folder::new();
    folder.write("d.libsvm", (0..10).map(|i| format!("{i} {i}:1\n")).collect::<String>());
    folder.train(&format!("d.libsvm {PLAIN_FIT}"));
    folder.write("p.libsvm", "0 1:1\n0 7:1 2:0\n");
    assert_abs_diff_eq!(folder.predict("p.libsvm")[..], [1.0, 7.0][..], epsilon = 1e-9);
    for bad in ["0 10:1", "0 3:1 3:1"] {
        folder.write("p.libsvm", format!("0 1:1\n{bad}\n"));
        folder.fails("predict m p.libsvm", "p.libsvm, line 2");
    }
}

#[test]
fn query_ids_mean_ranking_and_need_not_be_adjacent() {
    let folder = Folder::new();
    let line =
        |i: usize| format!("{} qid:{} 1:{}\n", (noise(i, 0) + 2.0) as u32, i % 10, noise(i, 0));
    folder.write("mixed.libsvm", (0..200).map(line).collect::<String>());
    folder.write("sorted.libsvm", (0..200).map(|i| line(i / 20 + i % 20 * 10)).collect::<String>());
    assert!(folder.train("mixed.libsvm --rounds 20") == folder.train("sorted.libsvm --rounds 20"));
    assert_eq!(folder.json("inspect m")["objective"], "lambdamart");
    assert!(folder.json("eval m mixed.libsvm")["metrics"]["ndcg@10"].as_f64().unwrap() > 0.99);
    assert_eq!(
        folder.json("train mixed.libsvm --rounds 2 --holdout 0.33 -o m")["sets"][1]["rows"],
        60
    );
}
