//! SHAP values, leaves and the report.

use crate::*;

fn sums(rows: &[Vec<f64>], each: usize) -> Vec<f64> {
    rows.concat().chunks(each).map(|values| values.iter().sum()).collect()
}

fn smooth_model() -> Folder {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,b,y", 200, smooth_row));
    folder.train("d.csv --target y --rounds 5");
    folder
}

#[test]
fn values_add_up_to_the_margin_of_each_output() {
    let folder = Folder::new();
    folder.train("penguins.csv --target species --rounds 4");
    for rounds in ["", "--rounds 2"] {
        let margins = folder.rows(&format!("predict m penguins.csv --margin {rounds}")).concat();
        let values = folder.rows(&format!("explain m penguins.csv {rounds}"));
        assert_abs_diff_eq!(sums(&values, 8)[..], margins[..], epsilon = 1e-9);
    }
    let text = folder.ok("explain m penguins.csv --keep island");
    assert!(text.starts_with("island,shap_Adelie:island,"), "{text}");
    assert_has(&text, ",bias_Gentoo\nTorgersen,");
}

#[test]
fn interactions_add_up_to_the_values() {
    let folder = smooth_model();
    let header = "shap_a*a,shap_a*b,shap_b*a,shap_b*b,bias\n";
    assert!(folder.ok("explain m d.csv --interactions").starts_with(header));
    let pairs = folder.rows("explain m d.csv --interactions");
    assert!(pairs.iter().any(|row| row[1].abs() > 1e-3));
    let totals: Vec<f64> = pairs.iter().flat_map(|p| [p[0] + p[1], p[2] + p[3], p[4]]).collect();
    assert_abs_diff_eq!(totals[..], folder.rows("explain m d.csv").concat()[..], epsilon = 1e-9);
}

#[test]
fn a_background_sets_the_bias() {
    let folder = smooth_model();
    folder.write("b.csv", csv("a,b,y", 1, smooth_row));
    let values = folder.rows("explain m d.csv --background b.csv");
    assert_abs_diff_eq!(values[0][..], [0.0, 0.0, folder.predict("b.csv")[0]][..], epsilon = 1e-9);
    assert_abs_diff_eq!(sums(&values, 3)[..], folder.predict("d.csv")[..], epsilon = 1e-9);
    folder.write("b.csv", "a,b\n");
    folder.fails("explain m d.csv --background b.csv", "b.csv");
}

#[test]
fn an_exposure_goes_into_the_bias() {
    let folder = Folder::new();
    folder.write("d.csv", csv("a,e,y", 60, |i| format!("{},{},{}", i % 5, 1 + i % 3, i % 5)));
    folder.train("d.csv --target y --exposure e --rounds 3");
    for flags in ["d.csv", "d.csv --no-offset"] {
        let values = folder.rows(&format!("explain m {flags}"));
        assert_abs_diff_eq!(
            sums(&values, 2)[..],
            folder.predict(&format!("{flags} --margin"))[..],
            epsilon = 1e-9
        );
    }
}

#[test]
fn a_row_of_only_separators_keeps_its_place() {
    let folder = smooth_model();
    folder.write("bare.csv", "a,b\n1,1\n,\n\n0,0\n");
    folder.write("spelled.csv", "a,b\n1,1\nNA,NA\n0,0\n");
    for command in ["predict", "explain"] {
        let (text, warnings) = folder.both(&format!("{command} m bare.csv"));
        assert_eq!(text, folder.ok(&format!("{command} m spelled.csv")));
        assert_has(&warnings, "1 row(s) hold only separators");
    }
}

#[test]
fn leaves_tell_rows_apart_as_predictions_do() {
    let folder = smooth_model();
    assert!(folder.ok("predict m d.csv --leaves --rounds 2").starts_with("leaf_0,leaf_1\n"));
    let (leaves, values) =
        (folder.rows("predict m d.csv --leaves"), folder.predict("d.csv --rounds 1"));
    assert_eq!(leaves[0].len(), 5);
    for (i, j) in (0..200).flat_map(|i| (0..i).map(move |j| (i, j))) {
        assert_eq!(leaves[i][0] == leaves[j][0], values[i] == values[j]);
    }
    folder.fails("predict m d.csv --leaves --rounds 0", "no trees");
}

#[test]
fn names_stay_text_in_the_report() {
    let folder = Folder::new();
    let row = |i: usize| {
        let (town, class) =
            (["<b>x", "東京", ""][i % 3], ["<u>", "a&b", "c"][if i % 4 == 1 { 2 } else { i % 3 }]);
        format!("{town},{},{class}", ["1", "inf", "", "-2"][i % 4])
    };
    folder.write("d.csv", csv("</script><img src=x>,\"größe\"\" onclick='x'\",y", 60, row));
    folder.train("d.csv --target y --rounds 2");
    assert_eq!(folder.ok("explain m d.csv --html r.html"), "");
    let page = String::from_utf8(folder.read("r.html")).unwrap();
    for markup in ["script>", "<img", "<b>", "<u>", "a&b", "\" onclick", "NaN", "http:", "url("] {
        assert!(!page.contains(markup), "{markup}");
    }
    for text in ["&#60;/script&#62;", "größe&#34;", "東京", "15 missing", "Every row is shown"]
    {
        assert_has(&page, text);
    }
    assert_eq!(page.matches("<figure").count(), 2 * 3);
}

#[test]
fn a_long_file_gives_the_same_bounded_sample_in_any_batches() {
    let folder = smooth_model();
    folder.write("long.csv", csv("a,b,y", 70_000, smooth_row));
    folder.ok("explain m long.csv --html 1.html --threads 1");
    folder.ok("explain m long.csv --html 2.html -o values.csv --rounds 5");
    let page = String::from_utf8(folder.read("1.html")).unwrap();
    assert_has(&page, "sample of 2000 of the 70000 rows");
    assert!(page.len() < 200_000 && page.as_bytes() == folder.read("2.html"));
    assert_eq!(folder.read("values.csv").iter().filter(|&&byte| byte == b'\n').count(), 70_001);
}

#[test]
fn a_refused_run_changes_no_file() {
    let folder = smooth_model();
    folder.write("old", "old");
    for (flags, phrase) in [
        ("d.csv --html d.csv", "is an input"),
        ("d.csv --background old --html old", "is an input"),
        ("d.csv -o m", "is an input"),
        ("d.csv -o new --html ./new", "its own file"),
        ("d.csv --html old --interactions", "add -o"),
        ("d.csv --html old --rounds 6", "the model has 5"),
        ("penguins.csv -o old", "there is no column"),
        ("- --background -", "only once"),
    ] {
        folder.fails(&format!("explain m {flags}"), phrase);
    }
    assert_eq!(folder.read("old"), b"old");
}
