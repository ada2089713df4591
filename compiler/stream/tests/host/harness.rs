//! Building a function of launches over `i64` tensors, and running it.

use eyrie_graph::{
    Check, ElementType, Function, Launch, Op, OpKind, Relation, Size, Source, Symbol, Tensor, Type,
    Value,
};
use eyrie_hal_cpu::{CheckedBinding, CheckedKernels, Workgroup, checked_executable};
use eyrie_runtime::internal::{Code, Image, SessionBuilderExt};
use eyrie_runtime::{ErrorKind, Module, Session, SessionBuilder, TensorView};

/// Each is given the number of its inputs as its first constant.
#[derive(Clone, Copy)]
pub enum Kernel {
    /// Fills its results as [`mix`] says.
    Mix,
    /// Writes its other constants to its result.
    Echo,
    /// Leaves its input's first element as the status.
    Fail,
}

/// Element `index` of result `number`: a function of every element of every input.
pub fn mix(inputs: &[Vec<i64>], number: usize, index: usize) -> i64 {
    let hash = inputs.iter().flatten().fold(7i64, |hash, &x| hash.wrapping_mul(31).wrapping_add(x));
    hash.wrapping_add((1000 * number + index) as i64)
}

struct Kernels;

impl CheckedKernels for Kernels {
    fn entries(&self) -> Vec<String> {
        ["mix", "echo", "fail"].map(String::from).into()
    }

    fn run(&self, entry: usize, workgroup: &Workgroup<'_>, _: &mut [u8]) -> Result<(), String> {
        let bindings: Vec<_> = (0..).map_while(|n| workgroup.binding(n).ok()).collect();
        let (inputs, results) = bindings.split_at(workgroup.constants()[0] as usize);
        // Spoiling the results first shows up any that shares memory with an input.
        for result in results.iter().filter(|_| entry != Kernel::Fail as usize) {
            assert_eq!(result.address(0, 0, eyrie_hal::Access::Read)?.addr() % 64, 0);
            result.write(0, &vec![0xAA; result.size()])?;
        }
        let inputs: Vec<_> = inputs.iter().map(elements).collect::<Result<_, _>>()?;
        if entry == Kernel::Fail as usize {
            let status = inputs[0][0] as i32;
            return if status == 0 { Ok(()) } else { results[1].write(0, &status.to_le_bytes()) };
        }
        for (number, result) in results.iter().enumerate() {
            for index in 0..result.size() / 8 {
                let value = match entry == Kernel::Mix as usize {
                    true => mix(&inputs, number, index),
                    false => workgroup.constants()[1 + index],
                };
                result.write(8 * index, &value.to_le_bytes())?;
            }
        }
        Ok(())
    }
}

fn elements(binding: &CheckedBinding) -> Result<Vec<i64>, String> {
    let mut bytes = vec![0; binding.size()];
    binding.read(0, &mut bytes)?;
    Ok(bytes.as_chunks().0.iter().copied().map(i64::from_le_bytes).collect())
}

pub fn symbol(name: &str) -> Size {
    Symbol::size(name).into()
}

pub fn vector(values: &[i64]) -> Tensor {
    Tensor::from_slice(&[values.len()], values).unwrap()
}

pub fn call_of(kernel: Kernel, inputs: &[Value]) -> Launch {
    Launch {
        entry: kernel as usize,
        inputs: inputs.into(),
        constants: vec![inputs.len().into()],
        workgroups: [Size::ONE; 3],
        scratch_bytes: Size::ZERO,
        failures: Vec::new(),
        work: Default::default(),
        otherwise: None,
    }
}

pub struct Host(pub Function);

impl Host {
    pub fn new() -> Self {
        Self(Function { name: "main".into(), ..Function::default() })
    }

    fn value(&mut self, shape: &[Size]) -> Value {
        self.0.values.push(Type::new(ElementType::I64, shape))
    }

    pub fn input(&mut self, name: &str, shape: &[Size]) -> Value {
        let value = self.value(shape);
        self.0.input_names.push(name.into());
        self.0.body.parameters.push(value);
        value
    }

    pub fn output(&mut self, value: Value) {
        self.0.output_names.push(format!("out{}", self.0.output_names.len()));
        self.0.body.results.push(value);
    }

    pub fn push(&mut self, kind: OpKind, shapes: &[&[Size]]) -> Vec<Value> {
        let results: Vec<_> = shapes.iter().map(|shape| self.value(shape)).collect();
        let source = Source::new("Op", &format!("node{}", self.0.body.ops.len()));
        self.0.body.ops.push(Op { kind, results: results.clone(), source });
        results
    }

    pub fn constant(&mut self, tensor: Tensor) -> Value {
        let shape = Type::of(&tensor).shape;
        self.push(OpKind::Constant(tensor), &[&shape])[0]
    }

    pub fn reshape(&mut self, value: Value, shape: &[Size]) -> Value {
        self.push(OpKind::Reshape(value), &[shape])[0]
    }

    pub fn mix(&mut self, inputs: &[Value], shape: &[Size]) -> Value {
        self.push(OpKind::Launch(call_of(Kernel::Mix, inputs)), &[shape])[0]
    }

    pub fn echo(&mut self, sizes: &[Size]) -> Value {
        let mut launch = call_of(Kernel::Echo, &[]);
        launch.constants.extend_from_slice(sizes);
        self.push(OpKind::Launch(launch), &[&[sizes.len().into()]])[0]
    }

    pub fn check(&mut self, left: Size, relation: Relation, right: Size, message: &str) {
        self.push(OpKind::Check(Check { left, relation, right, message: message.into() }), &[]);
    }

    pub fn bind(&mut self, name: &str, [min, max]: [i64; 2], tensor: Value, at: usize) -> Size {
        let symbol = Symbol { name: name.into(), min, max };
        self.push(OpKind::Bind { symbol: symbol.clone(), tensor, position: at }, &[]);
        symbol.into()
    }

    pub fn module(&self) -> Module {
        let mut image = Image::default();
        let program =
            eyrie_stream::emit(&[eyrie_stream::schedule(&self.0)], &[], &mut image.constants);
        let code = Code { format: "test".into(), features: Vec::new(), bytes: Vec::new() };
        image.add_target("test", program, code);
        image.to_module().unwrap()
    }

    pub fn run_in(&self, builder: SessionBuilder, inputs: &[Tensor]) -> Outcome {
        let session = builder.threads(1).kernels(checked_executable(Kernels));
        let session = session.build(&self.module()).unwrap();
        let inputs: Vec<_> = inputs.iter().map(TensorView::from).collect();
        let call = || session.call(&inputs).map_err(|error| (error.kind(), error.to_string()));
        let first = call();
        // The second call finds memory as the first left it.
        assert_eq!(call(), first);
        first
    }

    pub fn run(&self, inputs: &[Tensor]) -> Outcome {
        self.run_in(Session::builder(), inputs)
    }

    /// The message of a call that is refused for its inputs.
    #[track_caller]
    pub fn refusal(&self, inputs: &[Tensor]) -> String {
        let (kind, message) = self.run(inputs).unwrap_err();
        assert_eq!(kind, ErrorKind::InvalidArgument, "{message}");
        message
    }
}

pub type Outcome = Result<Vec<Tensor>, (ErrorKind, String)>;

/// The same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
