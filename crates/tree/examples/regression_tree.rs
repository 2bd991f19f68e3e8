//! Fits one regression tree to raw columns, prints it, saves it, and applies the saved one.

use tree::{
    Categories, Column, Condition, DecisionTree, Features, Field, FitOptions, Kind, NodeId, Schema,
};

const TOWNS: [&str; 3] = ["Bodø", "Oslo", "Tromsø"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let towns = Categories::Text(TOWNS.map(String::from).to_vec());
    let fields = vec![Field::new("area", Kind::Number), Field::new("town", Kind::Category(towns))];

    // NaN is missing, and a category is its position in the list.
    let area = [45.0, 50.0, 85.0, f32::NAN, 40.0, 55.0, 90.0, 95.0];
    let town = [1u8, 1, 1, 1, 0, 2, 0, 2];
    let prices = [390.0, 410.0, 640.0, 660.0, 190.0, 210.0, 320.0, 340.0];
    let features = Features::new(8, vec![Column::new(&area), Column::new(&town)], None)?;

    let mut options = FitOptions::default();
    options.params.max_depth = Some(2);
    let tree = DecisionTree::fit(&Schema::new(fields), &features, &prices, &options)?;
    print(&tree, NodeId::ROOT, 0);

    let saved = serde_json::to_string(&tree)?;
    let tree: DecisionTree = serde_json::from_str(&saved)?;
    println!("70 m² in Oslo: {}", tree.predict_row(&[70.0, 1.0])?);
    println!("unknown area in Tromsø: {}", tree.predict_row(&[f64::NAN, 2.0])?);
    Ok(())
}

fn print(tree: &DecisionTree, id: NodeId, indent: usize) {
    let node = &tree.nodes()[id.index()];
    let Some(split) = &node.split else {
        return println!("{:indent$}{} ({} rows)", "", node.weight, node.rows);
    };
    let name = &tree.schema().fields[split.rule.feature].name;
    let condition = match &split.rule.condition {
        Condition::AtMost(threshold) => format!("<= {threshold}"),
        Condition::Among(codes) => {
            format!("in {:?}", codes.iter().map(|&code| TOWNS[code as usize]).collect::<Vec<_>>())
        }
    };
    let or_missing = if split.rule.missing_left { " or missing" } else { "" };
    let [left, right] = split.left.pair();
    println!("{:indent$}if {name} {condition}{or_missing}", "");
    print(tree, left, indent + 2);
    println!("{:indent$}else", "");
    print(tree, right, indent + 2);
}
