//! A tree as text for people.

use ghist::{Categories, Notation};

use super::{LinearLeaf, Model, Node, Rule, Side, Tree};

/// Deeper nodes are indented no further, so that a chain's text grows only with its length.
const MAX_INDENT: usize = 64;

impl Model {
    /// One of [`Model::trees`] with a line per node, or `None` if there is no such tree.
    ///
    /// Each line starts with the node's number. Under a split come its `yes` (left) and `no` (right)
    /// children. Control characters in names and categories are escaped.
    ///
    /// ```text
    /// 0: age <= 30.5 (missing: no)  [gain 12.0, rows 100]
    ///   yes 1: leaf -0.25  [rows 40]
    ///   no 2: city in {"Oslo", "Rome"} (missing: yes, unknown: no)  [gain 3.5, rows 60]
    ///     yes 3: leaf 0.5  [rows 25]
    ///     no 4: leaf 0.125  [rows 35]
    /// ```
    pub fn tree_text(&self, tree: usize) -> Option<String> {
        let bodies = self.node_texts(tree, |number| format!("{number:?}"))?;
        let tree = &self.trees[tree];
        let nodes: Vec<Node> = tree.nodes().collect();
        let (mut text, mut pending) = (String::new(), vec![(0, 0, "")]);
        while let Some((at, depth, answer)) = pending.pop() {
            if let Node::Split { left, right, .. } = nodes[at] {
                pending.push((right as usize, depth + 1, "no "));
                pending.push((left as usize, depth + 1, "yes "));
            }
            let indent = "  ".repeat(depth.min(MAX_INDENT));
            text += &format!("{indent}{answer}{at}: {}{}\n", bodies[at], notes(tree, at));
        }
        Some(text)
    }

    /// Each node's question or value in [`Model::tree_text`], with numbers as `number` writes them.
    pub fn node_texts(&self, tree: usize, number: fn(f64) -> String) -> Option<Vec<String>> {
        let text = |node| match node {
            Node::Split { feature, rule, .. } => self.question(feature, &rule, number),
            Node::Leaf(value) => format!("leaf {}", number(value)),
            Node::VectorLeaf(values) => {
                format!("leaf [{}]", Vec::from_iter(values.into_iter().map(number)).join(", "))
            }
            Node::LinearLeaf(leaf) => self.formula(&leaf, number),
        };
        Some(self.trees.get(tree)?.nodes().map(text).collect())
    }

    fn question(&self, feature: u32, rule: &Rule, number: fn(f64) -> String) -> String {
        let name = self.feature_name(feature).escape_debug().to_string();
        let answer = |side: &Side| if *side == Side::Left { "yes" } else { "no" };
        match rule {
            Rule::Numeric { threshold, missing, zero_is_missing } => {
                let zero = if *zero_is_missing { " or zero" } else { "" };
                let threshold = match self.schema.fields.get(feature as usize).map(|f| &f.notation)
                {
                    Some(Notation::Anchored(anchors)) if threshold.is_finite() => {
                        anchors.integer(*threshold).to_string()
                    }
                    _ => number(*threshold),
                };
                format!("{name} <= {threshold} (missing{zero}: {})", answer(missing))
            }
            Rule::Categorical { codes, missing, unknown } => {
                let label = |&code: &u32| match self.categories(feature)? {
                    Categories::Text(values) => Some(format!("{:?}", values[code as usize])),
                    others => others.label(code as usize),
                };
                let labels = codes.iter().filter_map(label).collect::<Vec<_>>().join(", ");
                let (missing, unknown) = (answer(missing), answer(unknown));
                format!("{name} in {{{labels}}} (missing: {missing}, unknown: {unknown})")
            }
        }
    }

    fn formula(&self, leaf: &LinearLeaf, number: fn(f64) -> String) -> String {
        let term = |&(feature, coefficient): &(u32, f64)| {
            format!(" + {} * {}", number(coefficient), self.feature_name(feature).escape_debug())
        };
        let terms: String = leaf.terms.iter().map(term).collect();
        format!("leaf {}{terms} (missing: {})", number(leaf.constant), number(leaf.fallback))
    }
}

fn notes(tree: &Tree, node: usize) -> String {
    let (statistics, is_split) = (tree.statistics(), tree.is_split(node));
    let number = |name, list: &[f64]| list.get(node).map(|value| format!("{name} {value:?}"));
    let known = [
        number("gain", &statistics.gains).filter(|_| is_split),
        number("weight", &statistics.weights).filter(|_| is_split),
        number("cover", &statistics.covers),
        statistics.rows.get(node).map(|rows| format!("rows {rows}")),
        tree.numbers().filter(|_| !is_split).map(|numbers| format!("number {}", numbers[node])),
    ];
    let known: Vec<String> = known.into_iter().flatten().collect();
    if known.is_empty() { String::new() } else { format!("  [{}]", known.join(", ")) }
}
