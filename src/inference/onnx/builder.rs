//! Writes ONNX: the few messages of `onnx.proto` that our graphs use, and a builder over them.

use arrow::buffer::Buffer;
use arrow::datatypes::ArrowNativeType;
use bytes::Bytes;
use prost::{Enumeration, Message};

const IR_VERSION: i64 = 9;
const STANDARD_OPSET: i64 = 20;
pub const MICROSOFT_DOMAIN: &str = "com.microsoft";
pub const OWN_DOMAIN: &str = "gner_pipe";

#[derive(Message)]
struct ModelProto {
    #[prost(int64, tag = 1)]
    ir_version: i64,
    #[prost(message, tag = 7)]
    graph: Option<GraphProto>,
    #[prost(message, repeated, tag = 8)]
    opset_import: Vec<OperatorSet>,
}

#[derive(Message)]
struct OperatorSet {
    #[prost(string, tag = 1)]
    domain: String,
    #[prost(int64, tag = 2)]
    version: i64,
}

#[derive(Message)]
struct GraphProto {
    #[prost(message, repeated, tag = 1)]
    node: Vec<NodeProto>,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(message, repeated, tag = 5)]
    initializer: Vec<TensorProto>,
    #[prost(message, repeated, tag = 11)]
    input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = 12)]
    output: Vec<ValueInfo>,
}

#[derive(Message)]
struct NodeProto {
    #[prost(string, repeated, tag = 1)]
    input: Vec<String>,
    #[prost(string, repeated, tag = 2)]
    output: Vec<String>,
    #[prost(string, tag = 4)]
    op_type: String,
    #[prost(message, repeated, tag = 5)]
    attribute: Vec<Attribute>,
    #[prost(string, tag = 7)]
    domain: String,
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(float, optional, tag = 2)]
    f: Option<f32>,
    #[prost(int64, optional, tag = 3)]
    i: Option<i64>,
    #[prost(string, optional, tag = 4)]
    s: Option<String>,
    #[prost(float, repeated, tag = 7)]
    floats: Vec<f32>,
    #[prost(int64, repeated, tag = 8)]
    ints: Vec<i64>,
    #[prost(int32, tag = 20)]
    kind: i32,
}

impl Attribute {
    pub fn float(name: &str, value: f32) -> Self {
        Self { name: name.into(), f: Some(value), kind: 1, ..Self::default() }
    }

    pub fn integer(name: &str, value: usize) -> Self {
        Self { name: name.into(), i: Some(value as i64), kind: 2, ..Self::default() }
    }

    fn last_axis() -> Self {
        Self { i: Some(-1), ..Self::integer("axis", 0) }
    }

    pub fn floats(name: &str, values: &[f32]) -> Self {
        Self { name: name.into(), floats: values.into(), kind: 6, ..Self::default() }
    }

    pub fn integers(name: &str, values: &[i64]) -> Self {
        Self { name: name.into(), ints: values.into(), kind: 7, ..Self::default() }
    }

    pub fn text(name: &str, value: &str) -> Self {
        Self { name: name.into(), s: Some(value.into()), kind: 3, ..Self::default() }
    }
}

#[derive(Message)]
struct TensorProto {
    #[prost(int64, repeated, tag = 1)]
    dims: Vec<i64>,
    #[prost(int32, tag = 2)]
    data_type: i32,
    #[prost(int64, repeated, tag = 7)]
    int64_data: Vec<i64>,
    #[prost(string, tag = 8)]
    name: String,
    #[prost(message, repeated, tag = 13)]
    external_data: Vec<Entry>,
    #[prost(int32, tag = 14)]
    data_location: i32,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(string, tag = 2)]
    value: String,
}

#[derive(Message)]
struct ValueInfo {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(message, tag = 2)]
    kind: Option<TypeProto>,
}

#[derive(Message)]
struct TypeProto {
    #[prost(message, tag = 1)]
    tensor: Option<TensorType>,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = 1)]
    element: i32,
}

/// ONNX's numbers for element types.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Enumeration)]
pub enum Element {
    Float = 1,
    Uint8 = 2,
    Int8 = 3,
    Int32 = 6,
    Int64 = 7,
    Half = 10,
}

pub trait Number: ArrowNativeType {
    const ELEMENT: Element;
}

macro_rules! numbers {
    ($($number:ty => $element:ident),*) => { $(impl Number for $number { const ELEMENT: Element = Element::$element; })* };
}
numbers!(f32 => Float, u8 => Uint8, i8 => Int8, i32 => Int32, half::f16 => Half);

#[derive(Message, PartialEq)]
pub struct Constant {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(int64, repeated, tag = 2)]
    pub shape: Vec<i64>,
    #[prost(enumeration = "Element", tag = 3)]
    pub element: i32,
    #[prost(bytes = "bytes", tag = 4)]
    pub data: Bytes,
}

/// Constants stay outside the serialized graph: ONNX stops at 2 GB, and sessions share them.
#[derive(Message, PartialEq)]
pub struct Compiled {
    #[prost(bytes = "vec", tag = 1)]
    pub graph: Vec<u8>,
    #[prost(message, repeated, tag = 2)]
    pub constants: Vec<Constant>,
}

#[derive(Default)]
pub struct Builder {
    graph: GraphProto,
    constants: Vec<Constant>,
}

fn value_info(name: &str, element: Element) -> ValueInfo {
    ValueInfo { name: name.into(), kind: Some(TypeProto { tensor: Some(TensorType { element: element as i32 }) }) }
}

impl Builder {
    /// Declares it, unless that is done.
    pub fn input(&mut self, name: &str, element: Element) -> String {
        if self.graph.input.iter().all(|input| input.name != name) {
            self.graph.input.push(value_info(name, element));
        }
        name.into()
    }

    pub fn output(&mut self, value: &str, element: Element) {
        self.graph.output.push(value_info(value, element));
    }

    pub fn output_as(&mut self, name: &str, value: &str) {
        self.apply("Identity", &[value]);
        self.graph.node.last_mut().into_iter().for_each(|node| node.output[0] = name.into());
        self.output(name, Element::Float);
    }

    pub fn constant<T: Number>(&mut self, shape: &[usize], values: Vec<T>) -> String {
        let name = format!("constant_{}", self.graph.initializer.len());
        let (shape, element): (Vec<i64>, _) = (shape.iter().map(|&size| size as i64).collect(), T::ELEMENT as i32);
        self.graph.initializer.push(TensorProto {
            dims: shape.clone(),
            data_type: element,
            name: name.clone(),
            external_data: vec![Entry { key: "location".into(), value: "in_memory".into() }],
            data_location: 1,
            ..TensorProto::default()
        });
        let data = Buffer::from_vec(values).into();
        self.constants.push(Constant { name: name.clone(), shape, element, data });
        name
    }

    pub fn vector<T: Number>(&mut self, values: Vec<T>) -> String {
        self.constant(&[values.len()], values)
    }

    /// A shape or an index. These stay inside the graph, where shape inference reads them.
    pub fn integers(&mut self, values: &[i64]) -> String {
        let name = format!("constant_{}", self.graph.initializer.len());
        self.graph.initializer.push(TensorProto {
            dims: vec![values.len() as i64],
            data_type: Element::Int64 as i32,
            name: name.clone(),
            int64_data: values.into(),
            ..TensorProto::default()
        });
        name
    }

    /// Adds a node with `N` outputs, and returns their names.
    pub fn node<const N: usize>(
        &mut self,
        domain: &str,
        operator: &str,
        inputs: &[&str],
        attribute: Vec<Attribute>,
    ) -> [String; N] {
        let outputs: [String; N] = std::array::from_fn(|index| format!("{operator}_{}_{index}", self.graph.node.len()));
        self.graph.node.push(NodeProto {
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: outputs.to_vec(),
            op_type: operator.into(),
            attribute,
            domain: domain.into(),
        });
        outputs
    }

    /// A standard operator with one output.
    pub fn apply_with(&mut self, operator: &str, inputs: &[&str], attributes: Vec<Attribute>) -> String {
        let [output] = self.node("", operator, inputs, attributes);
        output
    }

    pub fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.apply_with(operator, inputs, Vec::new())
    }

    /// The items along an axis that the input `places` picks.
    pub fn gather_along(&mut self, axis: usize, value: &str, places: &str) -> String {
        self.input(places, Element::Int32);
        self.apply_with("Gather", &[value, places], vec![Attribute::integer("axis", axis)])
    }

    pub fn gather(&mut self, rows: &str, places: &str) -> String {
        self.gather_along(0, rows, places)
    }

    /// Joins all axes but the last.
    pub fn flatten(&mut self, value: &str) -> String {
        self.apply_with("Flatten", &[value], vec![Attribute::last_axis()])
    }

    /// A 0 keeps that axis as it is, and a -1 takes the rest.
    pub fn reshape(&mut self, value: &str, shape: &[i64]) -> String {
        let shape = self.integers(shape);
        self.apply("Reshape", &[value, &shape])
    }

    pub fn side_by_side(&mut self, values: &[String]) -> String {
        self.apply_with("Concat", &Vec::from_iter(values.iter().map(String::as_str)), vec![Attribute::last_axis()])
    }

    pub fn tanh_gelu(&mut self, value: &str) -> String {
        self.apply_with("Gelu", &[value], vec![Attribute::text("approximate", "tanh")])
    }

    /// Over the last axis.
    pub fn rms_normalize(&mut self, states: &str, weights: Vec<f32>, epsilon: f32) -> String {
        self.normalize(states, weights, None, epsilon)
    }

    /// Without biases, it does not centre the states either.
    pub fn normalize(&mut self, states: &str, weights: Vec<f32>, biases: Option<Vec<f32>>, epsilon: f32) -> String {
        let operator = if biases.is_some() { "LayerNormalization" } else { "SimplifiedLayerNormalization" };
        let constants = Vec::from_iter([weights].into_iter().chain(biases).map(|it| self.vector(it)));
        let inputs = Vec::from_iter([states].into_iter().chain(constants.iter().map(String::as_str)));
        self.apply_with(operator, &inputs, vec![Attribute::float("epsilon", epsilon)])
    }

    /// As `normalize`, of a sum. Returns that sum too.
    pub fn add_and_normalize(
        &mut self,
        addends: [&str; 2],
        weights: Vec<f32>,
        biases: Option<Vec<f32>>,
        epsilon: f32,
    ) -> (String, String) {
        let operator = if biases.is_some() { "SkipLayerNormalization" } else { "SkipSimplifiedLayerNormalization" };
        let constants = Vec::from_iter([weights].into_iter().chain(biases).map(|it| self.vector(it)));
        let inputs = Vec::from_iter(addends.into_iter().chain(constants.iter().map(String::as_str)));
        let [normalized, _, _, sum] =
            self.node(MICROSOFT_DOMAIN, operator, &inputs, vec![Attribute::float("epsilon", epsilon)]);
        // The statistics between them are for training, and an empty name leaves an output out.
        self.graph.node.last_mut().into_iter().for_each(|node| node.output[1..3].fill(String::new()));
        (normalized, sum)
    }

    /// Attention with unscaled scores. An empty `bias` is none.
    pub fn attend(&mut self, [queries, keys, values]: [&str; 3], bias: &str, heads: usize) -> String {
        let attributes = vec![Attribute::integer("num_heads", heads), Attribute::float("scale", 1.0)];
        let [attended] =
            self.node(MICROSOFT_DOMAIN, "MultiHeadAttention", &[queries, keys, values, "", "", bias], attributes);
        attended
    }

    pub fn finish(self, name: &str) -> Compiled {
        let opsets = [("", STANDARD_OPSET), (MICROSOFT_DOMAIN, 1), (OWN_DOMAIN, 1)];
        let model = ModelProto {
            ir_version: IR_VERSION,
            graph: Some(GraphProto { name: name.into(), ..self.graph }),
            opset_import: opsets.map(|(domain, version)| OperatorSet { domain: domain.into(), version }).into(),
        };
        Compiled { graph: model.encode_to_vec(), constants: self.constants }
    }
}
