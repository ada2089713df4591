//! What differs in a GPU's module: the entry point, memory, and the instructions of a workgroup.
//!
//! Those are written as inline PTX, since their intrinsics change with LLVM's version. Views stay
//! generic pointers: the code generator infers each one's address space.

use std::convert::Infallible;

use eyrie_graph::ScalarOp;
use eyrie_hal_cuda::PtxKernel;
use eyrie_kernel::gpu::{Format, GpuInst, Workgroup};
use eyrie_kernel::{Access, Inst, Kernel, Lanes, Mask, Type};
use eyrie_types::ElementType::{self, F32, I64, U32};

use super::operand::{Operand, type_name};
use super::vector::poison;
use super::{BYTES, FUNCTION, I32, Writer};

/// The module around the statements that `writer` has written. Unless it is told that one
/// workgroup to a multiprocessor will do, `ptxas` spills registers to fit more. No binding is marked
/// read-only, since a load from one could then be moved ahead of [`PtxKernel::START`].
pub(super) fn module(name: &str, workgroup: &Workgroup, writer: Writer) -> String {
    let Writer { kernel, machine, body, declarations, .. } = writer;
    let bindings = (0..kernel.bindings.len()).map(|n| format!("ptr addrspace(1) %binding{n}"));
    let scratch = ["ptr addrspace(1) %scratch".to_owned()];
    let constants =
        (0..kernel.narrow_constants().len()).map(|number| format!("i64 %constant{number}"));
    let parameters = Vec::from_iter(bindings.chain(scratch).chain(constants)).join(", ");
    let (start, end, declarations) =
        (PtxKernel::START, PtxKernel::END, String::from_iter(declarations));
    let (name, triple, size) = (name.escape_debug(), &machine.triple, workgroup.size);
    format!(
        r#"; {name}
target triple = "{triple}"

@shared = external addrspace(3) global [0 x i8], align 16

define ptx_kernel void @{FUNCTION}({parameters}) convergent nounwind {{
entry:
  call void asm sideeffect "{start}", "~{{memory}}"()
{body}  call void asm sideeffect "{end}", "~{{memory}}"()
  ret void
}}

{declarations}
!nvvm.annotations = !{{!2, !3}}
!0 = distinct !{{!0}}
!2 = !{{ptr @{FUNCTION}, !"reqntidx", i32 {size}}}
!3 = !{{ptr @{FUNCTION}, !"minctasm", i32 1}}
"#
    )
}

/// The `ptx` that was made of `kernel`, with what a driver has to know of it.
pub fn ptx_kernel(name: &str, kernel: &Kernel, ptx: String) -> PtxKernel {
    let mut kernel = kernel.clone();
    kernel.remove_dead_code();
    let workgroup = kernel.workgroup.as_ref().expect("only a GPU's kernel becomes PTX");
    PtxKernel {
        name: name.to_owned(),
        ptx,
        threads: workgroup.size as u32,
        shared_bytes: workgroup.shared_bytes() as u32,
        element_bytes: kernel.bindings.iter().map(|it| it.element.bytes() as u8).collect(),
        narrow_constants: kernel.narrow_constants(),
    }
}

impl Writer<'_> {
    /// Writes `inst`, whose result is a `ty`, unless a CPU has it in the same form.
    pub(super) fn on_gpu(&mut self, inst: &Inst, ty: Type) -> Option<Vec<Operand>> {
        let result = match *inst {
            Inst::Constant(number) => {
                self.cast(&Operand::new(Type::INDEX, format!("%constant{number}")), ty.element())
            }
            Inst::WorkgroupId(axis) => self.special(&format!("ctaid.{}", ["x", "y", "z"][axis])),
            Inst::Binding(number) => self.generic(ty, 1, &format!("%binding{number}")),
            Inst::Scratch(bytes) => {
                let start = self.generic(BYTES, 1, "%scratch");
                Operand { ty, ..self.advance(&start, &self.get(bytes)) }
            }
            Inst::Load(ref access) => return Some(self.transfer(access, ty, None)),
            Inst::Store(ref access, value) => {
                let value = self.get(value);
                return Some(self.transfer(access, value.ty, Some(&value)));
            }
            Inst::Gpu(inst) => return Some(Vec::from_iter(self.workgroup_inst(inst, ty))),
            _ => return None,
        };
        Some(vec![result])
    }

    fn workgroup_inst(&mut self, inst: GpuInst, ty: Type) -> Option<Operand> {
        let operands = self.all(&inst.operands());
        match inst {
            GpuInst::InvocationId => Some(self.special("tid.x")),
            GpuInst::Shared(number) => {
                let offset = self.kernel.workgroup.as_ref()?.shared_offset(number);
                let start = format!("getelementptr (i8, ptr addrspace(3) @shared, i32 {offset})");
                Some(self.generic(ty, 3, &start))
            }
            GpuInst::ShuffleXor(_, bits) => Some(self.shuffle_xor(&operands[0], bits)),
            GpuInst::LoadMatrices { transposed, .. } => {
                let (row, order) =
                    (self.address(&operands[0], 3), if transposed { ".trans" } else { "" });
                let text = format!(
                    "ldmatrix.sync.aligned.m8n8.x4{order}.shared.b16 {{$0, $1, $2, $3}}, [$4];"
                );
                self.assembly(&text, Some(ty), &[row], true)
            }
            GpuInst::Mma { format, .. } => self.mma(format, &operands),
            // This also orders the device's memory within the workgroup.
            GpuInst::Barrier(_) => self.assembly("bar.sync 0;", None, &[], true),
            GpuInst::StoreAtomic(..) => {
                let (view, value) = (&operands[0], &operands[1]);
                self.line(format_args!(
                    "store volatile {value}, {view}, align {}",
                    value.element().bytes()
                ));
                None
            }
            GpuInst::CopyAsync { .. } => {
                let (to, from) = (self.address(&operands[0], 3), self.address(&operands[1], 1));
                let bytes = self.select(&operands[2], &self.number(I32, 16), &self.number(I32, 0));
                self.assembly(
                    "cp.async.cg.shared.global [$0], [$1], 16, $2;",
                    None,
                    &[to, from, bytes],
                    true,
                )
            }
            GpuInst::CommitCopies => self.assembly("cp.async.commit_group;", None, &[], true),
            GpuInst::AwaitCopies(pending) => {
                self.assembly(&format!("cp.async.wait_group {pending};"), None, &[], true)
            }
        }
    }

    fn shuffle_xor(&mut self, x: &Operand, bits: usize) -> Operand {
        let (text, word) =
            (format!("shfl.sync.bfly.b32 $0, $1, {bits}, 31, -1;"), Type::Data(U32, 1));
        let words = Type::Data(U32, x.element().bytes() / 4);
        let own = self.define(words, format_args!("bitcast {x} to {}", type_name(words)));
        let other = self.gather(words, |w, lane| {
            let own = w.extract(&own, lane);
            w.assembly(&text, Some(word), &[own], false).expect("it has a result")
        });
        self.define(x.ty, format_args!("bitcast {other} to {}", type_name(x.ty)))
    }

    fn mma(&mut self, format: Format, fragments: &[Operand]) -> Option<Operand> {
        let mut registers = Vec::new();
        for (number, fragment) in fragments.iter().enumerate() {
            for lane in 0..fragment.lanes() {
                let mut register = self.extract(fragment, lane);
                if format == Format::Tf32 && number < 2 {
                    let word = Some(Type::Data(U32, 1));
                    register =
                        self.assembly("cvt.rna.tf32.f32 $0, $1;", word, &[register], false)?;
                }
                registers.push(register);
            }
        }
        let (depth, name) = (format.depth(), format.name());
        let text = format!(
            "mma.sync.aligned.m16n8k{depth}.row.col.f32.{name}.{name}.f32 \
             {{$0, $1, $2, $3}}, {{$4, $5, $6, $7}}, {{$8, $9}}, {{$10, $11, $12, $13}};"
        );
        self.assembly(&text, Some(Type::Data(F32, 4)), &registers, false)
    }

    /// Inline PTX, in which `$0` and on are the lanes of the result and then the `inputs`.
    fn assembly(
        &mut self,
        text: &str,
        result: Option<Type>,
        inputs: &[Operand],
        uses_memory: bool,
    ) -> Option<Operand> {
        let class = |element: ElementType| match element {
            F32 => "f",
            I64 => "l",
            _ => "r",
        };
        let outputs =
            result.iter().flat_map(|ty| vec![format!("={}", class(ty.element())); ty.lanes()]);
        let constraints =
            outputs.chain(inputs.iter().map(|input| class(input.element()).to_owned()));
        let constraints =
            Vec::from_iter(constraints.chain(uses_memory.then(|| "~{memory}".into())));
        let inputs = Vec::from_iter(inputs.iter().map(Operand::to_string)).join(", ");
        let (effect, memory) = if uses_memory { ("sideeffect ", "") } else { ("", " readnone") };
        let call = format!(
            "asm {effect}{text:?}, {:?}({inputs}) convergent nounwind{memory}",
            constraints.join(",")
        );
        let Some(ty) = result else {
            self.line(format_args!("call void {call}"));
            return None;
        };
        let lane = Type::Data(ty.element(), 1);
        if ty == lane {
            return Some(self.define(ty, format_args!("call {} {call}", type_name(ty))));
        }
        let record = format!("{{{}}}", vec![type_name(lane); ty.lanes()].join(", "));
        let all = self.define(ty, format_args!("call {record} {call}")).text;
        Some(
            self.gather(ty, |w, n| {
                w.define(lane, format_args!("extractvalue {record} {all}, {n}"))
            }),
        )
    }

    /// Loads a `ty`, or stores `value`: as one vector where it can, and otherwise lane by lane.
    fn transfer(&mut self, access: &Access, ty: Type, value: Option<&Operand>) -> Vec<Operand> {
        let alignment = self.alignments[access.view].max(ty.element().bytes());
        let view = self.get(access.view);
        match (access.lanes, access.mask) {
            (Lanes::Contiguous, Mask::All) => self.access(&view, ty, alignment, value),
            (Lanes::Contiguous, Mask::First(count)) => {
                let (count, lanes) = (self.get(count), self.number(I32, ty.lanes() as u64));
                let is_full = self.compare(ScalarOp::Le, &lanes, &count);
                self.either(&is_full, |w, is_full| match is_full {
                    true => w.access(&view, ty, alignment, value),
                    false => w.by_lanes(access, ty, value),
                })
            }
            _ => self.by_lanes(access, ty, value),
        }
    }

    fn by_lanes(&mut self, access: &Access, ty: Type, value: Option<&Operand>) -> Vec<Operand> {
        let (scalar, mut loaded) = (Type::Data(ty.element(), 1), Vec::new());
        for lane in 0..ty.lanes() {
            let number = self.number(I32, lane as u64);
            let offset = match access.lanes {
                Lanes::Contiguous => number.clone(),
                Lanes::Strided(stride) => self.binary("mul", &self.get(stride), &number),
                Lanes::Indexed(offsets) => {
                    let offset = self.extract(&self.get(offsets), lane);
                    self.cast(&offset, ElementType::I32)
                }
            };
            let view = self.advance(&self.get(access.view), &offset);
            let element = value.map(|value| self.extract(value, lane));
            let takes_part = match access.mask {
                Mask::All => None,
                Mask::First(count) => Some(self.compare(ScalarOp::Lt, &number, &self.get(count))),
                Mask::Where(mask) => Some(self.extract(&self.get(mask), lane)),
            };
            let arm = |w: &mut Self, takes_part| match takes_part {
                true => w.access(&view, scalar, ty.element().bytes(), element.as_ref()),
                false => Vec::from_iter(value.is_none().then(|| w.number(scalar, 0))),
            };
            loaded.extend(match takes_part {
                Some(condition) => self.either(&condition, arm),
                None => arm(self, true),
            });
        }
        Vec::from_iter(value.is_none().then(|| self.gather(ty, |_, lane| loaded[lane].clone())))
    }

    fn access(
        &mut self,
        view: &Operand,
        ty: Type,
        alignment: usize,
        value: Option<&Operand>,
    ) -> Vec<Operand> {
        let Some(value) = value else {
            return vec![
                self.define(ty, format_args!("load {}, {view}, align {alignment}", type_name(ty))),
            ];
        };
        self.line(format_args!("store {value}, {view}, align {alignment}"));
        Vec::new()
    }

    fn either(
        &mut self,
        condition: &Operand,
        arm: impl Fn(&mut Self, bool) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let Ok(results) = self.choose::<Infallible>(condition, |w, holds| Ok(arm(w, holds)));
        results
    }

    /// A `ty` with these lanes.
    fn gather(&mut self, ty: Type, lane: impl Fn(&mut Self, usize) -> Operand) -> Operand {
        if ty.lanes() == 1 {
            return lane(self, 0);
        }
        (0..ty.lanes()).fold(poison(ty), |vector, number| {
            let scalar = lane(self, number);
            self.insert(&vector, &scalar, number)
        })
    }

    fn special(&mut self, register: &str) -> Operand {
        let call = self.call("i32", &format!("nvvm.read.ptx.sreg.{register}"), &[]);
        self.define(I32, call)
    }

    /// A view of what `pointer` points to in an address `space`.
    fn generic(&mut self, ty: Type, space: u8, pointer: &str) -> Operand {
        self.define(ty, format_args!("addrspacecast ptr addrspace({space}) {pointer} to ptr"))
    }

    /// The address of `view` in its `space`. A shared one takes only 32 bits.
    fn address(&mut self, view: &Operand, space: u8) -> Operand {
        let ty = if space == 3 { I32 } else { Type::INDEX };
        let pointer = self
            .define(view.ty, format_args!("addrspacecast {view} to ptr addrspace({space})"))
            .text;
        self.define(
            ty,
            format_args!("ptrtoint ptr addrspace({space}) {pointer} to {}", type_name(ty)),
        )
    }
}
