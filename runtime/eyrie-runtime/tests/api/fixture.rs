//! `main(x: f32[n], k: f32[1]) -> (y: f32[n])`, where `y = k * x + 0.5`.

use std::fmt::Debug;

use eyrie_hal_cpu::{CheckedKernels, HOST_ARCHITECTURE, Workgroup, checked_executable};
use eyrie_runtime::internal::abi::{self, Buffers};
use eyrie_runtime::internal::{
    Image, NativeExecutable, Program, SessionBuilderExt, SignatureExt, TensorSpecExt,
};
use eyrie_runtime::{
    Dim, ElementType, ErrorKind, Result, Session, SessionBuilder, Signature, Tensor, TensorSpec,
    TensorView,
};
use eyrie_vm::{FunctionBuilder, ModuleBuilder, Opcode, Reg, Type};

pub const BUFFERS: Buffers = Buffers { inputs: 2, outputs: 1 };

/// Records what fills `y`, given `n` and the bytes of `n` elements.
pub type Body = fn(&mut ModuleBuilder, &mut FunctionBuilder, [Reg; 2]);

pub fn program(functions: &[&str], body: Body) -> Program {
    let spec = |name, dim| TensorSpec::new(name, ElementType::F32, vec![dim]);
    let vector = |name| spec(name, Dim::Symbol("n".into()));
    let mut module = ModuleBuilder::new("fixture");
    let signatures = functions.iter().map(|name| {
        let mut f = module.declare(&abi::export_name(name), &[Type::I64], &[Type::I64]).body();
        let [four, y] = constants(&mut f, [4, BUFFERS.output(0)]);
        let n = f.param(0);
        let bytes = f.op(Opcode::MulI64, &[n, four]);
        f.call(&module.import(abi::ALLOCATE.name, abi::ALLOCATE.convention), &[y, bytes]);
        body(&mut module, &mut f, [n, bytes]);
        f.ret(&[n]);
        module.export(f);
        Signature::new(name, vec![vector("x"), spec("k", Dim::Fixed(1))], vec![vector("y")])
    });
    let (signatures, linkage) = (signatures.collect(), Default::default());
    Program { signatures, bytecode: module.finish().unwrap(), linkage }
}

pub fn constants<const N: usize>(f: &mut FunctionBuilder, values: [usize; N]) -> [Reg; N] {
    values.map(|value| f.const_i64(value as i64))
}

/// One workgroup for each element.
pub fn dispatch(module: &mut ModuleBuilder, f: &mut FunctionBuilder, [n, bytes]: [Reg; 2]) {
    let [zero, one, four] = constants(f, [0, 1, 4]);
    let buffers = [Buffers::CONSTANTS, BUFFERS.input(0), BUFFERS.input(1), BUFFERS.output(0)];
    let [half, x, k, y] = constants(f, buffers);
    let read = [x, zero, bytes, k, zero, four, half, zero, four];
    let dispatch = module.import(abi::DISPATCH.name, abi::DISPATCH.convention);
    let fixed: [&[Reg]; _] = [&[zero], &[n], &[one], &[one], &[zero]];
    f.call_variadic(&dispatch, &[&fixed[..], &[&read, &[y, zero, bytes], &[]]].concat());
}

/// Machine code without kernels: a test that calls one supplies it in Rust.
pub fn executable(features: &[&str]) -> NativeExecutable {
    NativeExecutable {
        architecture: HOST_ARCHITECTURE.into(),
        features: features.iter().map(|&feature| feature.into()).collect(),
        image: vec![0; 16],
        entries: Vec::new(),
    }
}

pub fn image_of(program: Program) -> Image {
    let mut image = Image::default();
    image.constants.add(tensor(&[0.5]).bytes());
    image.add_target("host", program, &executable(&[]));
    image
}

pub fn image() -> Image {
    image_of(program(&["main"], dispatch))
}

/// A file whose description was changed and has `grown` by so many bytes, with a header that fits.
pub fn resealed(mut bytes: Vec<u8>, grown: usize) -> Vec<u8> {
    let length = u64::from_le_bytes(*bytes[16..].first_chunk().unwrap()) as usize + grown;
    let checksum = crc32fast::hash(&bytes[36..][..length]);
    bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
    bytes[16..24].copy_from_slice(&(length as u64).to_le_bytes());
    let checksum = crc32fast::hash(&bytes[..32]);
    bytes[32..36].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

/// The kernel, which first tells its watcher what it is about to read.
struct Scale<F>(F);

impl<F: Fn(&Workgroup) + Send + Sync + 'static> CheckedKernels for Scale<F> {
    fn entries(&self) -> Vec<String> {
        vec!["scale".into()]
    }

    fn run(&self, _: usize, workgroup: &Workgroup<'_>, _: &mut [u8]) -> Result<(), String> {
        self.0(workgroup);
        let load = |binding, offset| {
            let mut bytes = [0; 4];
            workgroup.binding(binding)?.read(offset, &mut bytes).map(|()| f32::from_le_bytes(bytes))
        };
        let offset = 4 * workgroup.id[0] as usize;
        let y = load(1, 0)? * load(0, offset)? + load(2, 0)?;
        workgroup.binding(3)?.write(offset, &y.to_le_bytes())
    }
}

pub fn watched(watcher: impl Fn(&Workgroup) + Send + Sync + 'static) -> SessionBuilder {
    Session::builder().threads(2).kernels(checked_executable(Scale(watcher)))
}

pub fn builder() -> SessionBuilder {
    watched(|_| {})
}

pub fn start(builder: SessionBuilder) -> Session {
    builder.build(&image().to_module().unwrap()).unwrap()
}

pub fn tensor(values: &[f32]) -> Tensor {
    Tensor::from_slice(&[values.len()], values).unwrap()
}

pub fn view(values: &[f32]) -> TensorView<'_> {
    TensorView::new(&[values.len()], values).unwrap()
}

#[track_caller]
pub fn assert_works(session: &Session) {
    assert_eq!(session.call(&[view(&[1.0, 2.0]), view(&[3.0])]).unwrap(), [tensor(&[3.5, 6.5])]);
}

/// The message of a failure of this kind.
#[track_caller]
pub fn failure(result: Result<impl Debug>, kind: ErrorKind) -> String {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    error.to_string()
}
