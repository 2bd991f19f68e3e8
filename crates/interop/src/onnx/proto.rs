//! The parts of ONNX's protocol buffers that an export uses, with ONNX's field numbers.

use prost::Message;

// Element types.
pub(crate) const FLOAT: i32 = 1;
pub(super) const INT64: i32 = 7;
pub(crate) const DOUBLE: i32 = 11;

#[derive(Message)]
pub(super) struct ModelProto {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(message, optional, tag = "7")]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    pub opset_import: Vec<OperatorSet>,
    #[prost(message, repeated, tag = "14")]
    pub metadata_props: Vec<Property>,
}

#[derive(Message)]
pub(super) struct OperatorSet {
    #[prost(string, required, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Message)]
pub(super) struct Property {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Message)]
pub(super) struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub node: Vec<Operation>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "5")]
    pub initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub output: Vec<ValueInfo>,
}

#[derive(Message)]
pub(super) struct Operation {
    #[prost(string, repeated, tag = "1")]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub output: Vec<String>,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub attribute: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(Message)]
pub(super) struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, optional, tag = "3")]
    i: Option<i64>,
    #[prost(message, optional, tag = "5")]
    t: Option<Tensor>,
    #[prost(int64, repeated, tag = "8")]
    ints: Vec<i64>,
    #[prost(string, repeated, tag = "9")]
    strings: Vec<String>,
    #[prost(int32, tag = "20")]
    r#type: i32,
}

impl Attribute {
    fn new(name: &str, r#type: i32) -> Self {
        Self { name: name.into(), r#type, ..Self::default() }
    }

    pub fn int(name: &str, value: impl Into<i64>) -> Self {
        Self { i: Some(value.into()), ..Self::new(name, 2) }
    }

    pub fn doubles(name: &str, values: impl Iterator<Item = f64>) -> Self {
        Self { t: Some(Tensor::doubles(values.collect())), ..Self::new(name, 4) }
    }

    pub fn ints(name: &str, values: impl Iterator<Item = usize>) -> Self {
        Self { ints: values.map(|value| value as i64).collect(), ..Self::new(name, 7) }
    }

    pub fn strings<'a>(name: &str, values: impl Iterator<Item = &'a str>) -> Self {
        Self { strings: values.map(str::to_owned).collect(), ..Self::new(name, 8) }
    }
}

#[derive(Message)]
pub(super) struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    data_type: i32,
    #[prost(int64, repeated, tag = "7")]
    int64_data: Vec<i64>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(double, repeated, tag = "10")]
    double_data: Vec<f64>,
}

impl Tensor {
    pub fn doubles(double_data: Vec<f64>) -> Self {
        let dims = vec![double_data.len() as i64];
        Self { dims, data_type: DOUBLE, double_data, ..Self::default() }
    }

    pub fn int(value: usize) -> Self {
        Self { dims: vec![1], data_type: INT64, int64_data: vec![value as i64], ..Self::default() }
    }
}

#[derive(Message)]
pub(super) struct ValueInfo {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, required, tag = "2")]
    r#type: Type,
}

impl ValueInfo {
    /// Any number of rows of this width.
    pub fn matrix(name: &str, elem_type: i32, width: usize) -> Self {
        let rows = Dimension { dim_value: None, dim_param: Some("rows".into()) };
        let columns = Dimension { dim_value: Some(width as i64), dim_param: None };
        let tensor_type = TensorType { elem_type, shape: TensorShape { dim: vec![rows, columns] } };
        Self { name: name.into(), r#type: Type { tensor_type } }
    }
}

#[derive(Message)]
struct Type {
    #[prost(message, required, tag = "1")]
    tensor_type: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    elem_type: i32,
    #[prost(message, required, tag = "2")]
    shape: TensorShape,
}

#[derive(Message)]
struct TensorShape {
    #[prost(message, repeated, tag = "1")]
    dim: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    dim_value: Option<i64>,
    #[prost(string, optional, tag = "2")]
    dim_param: Option<String>,
}
