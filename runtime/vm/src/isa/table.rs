//! Every instruction, once: its opcode, its mnemonic, its text, and its fields, from which its
//! encoding and its checks follow. An arithmetic instruction's row also says what it computes.
//!
//! A row's position is its opcode, which modules hold. So a new row must take the next number.

use super::Field::*;
use super::define::{comma_separated, opcodes};
use super::{Extensions, Format, Scalar, Words};
use crate::Type::{F32, F64, I32, I64, Ref};

opcodes! {
    general {
        // Control. `break` would stop in a debugger; with none attached, it branches.
        Br "br" "$" [Edge];
        CondBr "cond_br" "$, $, $" [In(I32), Edge, Edge];
        BrTable "br_table" "$ { default: $$ }" [In(I32), Edge, Edges];
        Yield "yield" "$" [Edge];
        Break "break" "$" [Edge];
        CondBreak "cond_break" "$, $" [In(I32), Edge];
        Return "return" "$" [Args];
        Fail "fail" "$, $" [In(I32), Text];
        Call "call" "$($)" [Outs, Callee, Args];
        CallVariadic "call.variadic" "$ segments[$]($)" [Outs, Import, Segments, Args];
        CallYieldable "call.yieldable" "$($) -> $($)" [Callee, Args, Block, Outs];
        CallVariadicYieldable "call.variadic.yieldable" "$ segments[$]($) -> $($)"
            [Import, Segments, Args, Block, Outs];
        ImportResolved "import.resolved" "$" [Out(I32), Import];
        Trace "trace" "$($)" [Text, Args];
        Print "print" "$($)" [Text, Args];

        // Constants and choices. `switch` picks a case by index, or else its last operand.
        ConstI32 "const.i32" "$" [Out(I32), Imm(I32)];
        ConstI64 "const.i64" "$" [Out(I64), Imm(I64)];
        ConstF32 "const.f32" "$" [Out(F32), Imm(F32)];
        ConstF64 "const.f64" "$" [Out(F64), Imm(F64)];
        SelectI32 "select.i32" "$ ? $ : $" [Out(I32), In(I32), In(I32), In(I32)];
        SelectI64 "select.i64" "$ ? $ : $" [Out(I64), In(I32), In(I64), In(I64)];
        SelectF32 "select.f32" "$ ? $ : $" [Out(F32), In(I32), In(F32), In(F32)];
        SelectF64 "select.f64" "$ ? $ : $" [Out(F64), In(I32), In(F64), In(F64)];
        SwitchI32 "switch.i32" "$[$] else $" [Out(I32), In(I32), Cases(I32), In(I32)];
        SwitchI64 "switch.i64" "$[$] else $" [Out(I64), In(I32), Cases(I64), In(I64)];
        SwitchF32 "switch.f32" "$[$] else $" [Out(F32), In(I32), Cases(F32), In(F32)];
        SwitchF64 "switch.f64" "$[$] else $" [Out(F64), In(I32), Cases(F64), In(F64)];

        // References.
        ConstRefZero "const.ref.zero" "" [Out(Ref)];
        ConstRefRodata "const.ref.rodata" "$" [Out(Ref), Rodata];
        AssignRef "assign.ref" "$" [Out(Ref), Take];
        DiscardRefs "discard.refs" "$" [Cases(Ref)];
        SelectRef "select.ref" "$ ? $ : $ -> $" [Out(Ref), In(I32), Take, Take, RefType];
        SwitchRef "switch.ref" "$[$] else $" [Out(Ref), In(I32), Cases(Ref), Take];
        CastAnyRef "cast.any.ref" "$ : !vm.ref<?> -> $" [Out(Ref), Take, RefType];
        CmpEqRef "cmp.eq.ref" "$, $" [Out(I32), In(Ref), In(Ref)];
        CmpNeRef "cmp.ne.ref" "$, $" [Out(I32), In(Ref), In(Ref)];
        CmpNzRef "cmp.nz.ref" "$" [Out(I32), In(Ref)];

        // Globals.
        GlobalLoadI32 "global.load.i32" "$" [Out(I32), Global(I32)];
        GlobalLoadI64 "global.load.i64" "$" [Out(I64), Global(I64)];
        GlobalLoadF32 "global.load.f32" "$" [Out(F32), Global(F32)];
        GlobalLoadF64 "global.load.f64" "$" [Out(F64), Global(F64)];
        GlobalStoreI32 "global.store.i32" "$, $" [In(I32), Global(I32)];
        GlobalStoreI64 "global.store.i64" "$, $" [In(I64), Global(I64)];
        GlobalStoreF32 "global.store.f32" "$, $" [In(F32), Global(F32)];
        GlobalStoreF64 "global.store.f64" "$, $" [In(F64), Global(F64)];
        GlobalLoadIndirectI32 "global.load.indirect.i32" ".rwdata[$]" [Out(I32), In(I32)];
        GlobalLoadIndirectI64 "global.load.indirect.i64" ".rwdata[$]" [Out(I64), In(I32)];
        GlobalLoadIndirectF32 "global.load.indirect.f32" ".rwdata[$]" [Out(F32), In(I32)];
        GlobalLoadIndirectF64 "global.load.indirect.f64" ".rwdata[$]" [Out(F64), In(I32)];
        GlobalStoreIndirectI32 "global.store.indirect.i32" "$, .rwdata[$]" [In(I32), In(I32)];
        GlobalStoreIndirectI64 "global.store.indirect.i64" "$, .rwdata[$]" [In(I64), In(I32)];
        GlobalStoreIndirectF32 "global.store.indirect.f32" "$, .rwdata[$]" [In(F32), In(I32)];
        GlobalStoreIndirectF64 "global.store.indirect.f64" "$, .rwdata[$]" [In(F64), In(I32)];
        GlobalLoadRef "global.load.ref" "$ : $" [Out(Ref), Global(Ref), RefType];
        GlobalStoreRef "global.store.ref" "$, $ : $" [Take, Global(Ref), RefType];
        GlobalLoadIndirectRef "global.load.indirect.ref" ".refs[$] : $" [Out(Ref), In(I32), RefType];
        GlobalStoreIndirectRef "global.store.indirect.ref" "$, .refs[$] : $" [Take, In(I32), RefType];

        // Lists: the list, then an index, then a value.
        ListAlloc "list.alloc" "$ : $" [Out(Ref), In(I32), ListType];
        ListReserve "list.reserve" "$, $" [In(Ref), In(I32)];
        ListResize "list.resize" "$, $" [In(Ref), In(I32)];
        ListSize "list.size" "$" [Out(I32), In(Ref)];
        ListGetI32 "list.get.i32" "$, $" [Out(I32), In(Ref), In(I32)];
        ListGetI64 "list.get.i64" "$, $" [Out(I64), In(Ref), In(I32)];
        ListGetF32 "list.get.f32" "$, $" [Out(F32), In(Ref), In(I32)];
        ListGetF64 "list.get.f64" "$, $" [Out(F64), In(Ref), In(I32)];
        ListSetI32 "list.set.i32" "$, $, $" [In(Ref), In(I32), In(I32)];
        ListSetI64 "list.set.i64" "$, $, $" [In(Ref), In(I32), In(I64)];
        ListSetF32 "list.set.f32" "$, $, $" [In(Ref), In(I32), In(F32)];
        ListSetF64 "list.set.f64" "$, $, $" [In(Ref), In(I32), In(F64)];
        ListGetRef "list.get.ref" "$, $ : $" [Out(Ref), In(Ref), In(I32), RefType];
        ListSetRef "list.set.ref" "$, $, $" [In(Ref), In(I32), Take];

        // Buffers: each is followed by its offset. Typed accesses count in elements.
        BufferAlloc "buffer.alloc" "$, $" [Out(Ref), In(I64), In(I32)];
        BufferClone "buffer.clone" "$, $, $, $" [Out(Ref), In(Ref), In(I64), In(I64), In(I32)];
        BufferLength "buffer.length" "$" [Out(I64), In(Ref)];
        BufferCopy "buffer.copy" "$, $, $, $, $" [In(Ref), In(I64), In(Ref), In(I64), In(I64)];
        BufferCompare "buffer.compare" "$, $, $, $, $"
            [Out(I32), In(Ref), In(I64), In(Ref), In(I64), In(I64)];
        BufferHash "buffer.hash" "$, $, $" [Out(I64), In(Ref), In(I64), In(I64)];
        BufferLoadI8S "buffer.load.i8.s" "$, $" [Out(I32), In(Ref), In(I64)];
        BufferLoadI8U "buffer.load.i8.u" "$, $" [Out(I32), In(Ref), In(I64)];
        BufferLoadI16S "buffer.load.i16.s" "$, $" [Out(I32), In(Ref), In(I64)];
        BufferLoadI16U "buffer.load.i16.u" "$, $" [Out(I32), In(Ref), In(I64)];
        BufferLoadI32 "buffer.load.i32" "$, $" [Out(I32), In(Ref), In(I64)];
        BufferLoadI64 "buffer.load.i64" "$, $" [Out(I64), In(Ref), In(I64)];
        BufferLoadF32 "buffer.load.f32" "$, $" [Out(F32), In(Ref), In(I64)];
        BufferLoadF64 "buffer.load.f64" "$, $" [Out(F64), In(Ref), In(I64)];
        BufferStoreI8 "buffer.store.i8" "$, $, $" [In(I32), In(Ref), In(I64)];
        BufferStoreI16 "buffer.store.i16" "$, $, $" [In(I32), In(Ref), In(I64)];
        BufferStoreI32 "buffer.store.i32" "$, $, $" [In(I32), In(Ref), In(I64)];
        BufferStoreI64 "buffer.store.i64" "$, $, $" [In(I64), In(Ref), In(I64)];
        BufferStoreF32 "buffer.store.f32" "$, $, $" [In(F32), In(Ref), In(I64)];
        BufferStoreF64 "buffer.store.f64" "$, $, $" [In(F64), In(Ref), In(I64)];
        BufferFillI8 "buffer.fill.i8" "$, $, $, $" [In(Ref), In(I64), In(I64), In(I32)];
        BufferFillI16 "buffer.fill.i16" "$, $, $, $" [In(Ref), In(I64), In(I64), In(I32)];
        BufferFillI32 "buffer.fill.i32" "$, $, $, $" [In(Ref), In(I64), In(I64), In(I32)];
        BufferFillI64 "buffer.fill.i64" "$, $, $, $" [In(Ref), In(I64), In(I64), In(I64)];
        BufferFillF32 "buffer.fill.f32" "$, $, $, $" [In(Ref), In(I64), In(I64), In(F32)];
        BufferFillF64 "buffer.fill.f64" "$, $, $, $" [In(Ref), In(I64), In(I64), In(F64)];
    }

    arithmetic {
        // Integers wrap. x / 0 = 0 and x % 0 = x. A shift takes its amount modulo the width.
        ConstI32Zero "const.i32.zero" () -> i32 = 0;
        AddI32 "add.i32" (a: i32, b: i32) -> i32 = a.wrapping_add(b);
        SubI32 "sub.i32" (a: i32, b: i32) -> i32 = a.wrapping_sub(b);
        MulI32 "mul.i32" (a: i32, b: i32) -> i32 = a.wrapping_mul(b);
        DivI32S "div.i32.s" (a: i32, b: i32) -> i32 = if b == 0 { 0 } else { a.wrapping_div(b) };
        DivI32U "div.i32.u" (a: u32, b: u32) -> u32 = a.checked_div(b).unwrap_or(0);
        RemI32S "rem.i32.s" (a: i32, b: i32) -> i32 = if b == 0 { a } else { a.wrapping_rem(b) };
        RemI32U "rem.i32.u" (a: u32, b: u32) -> u32 = a.checked_rem(b).unwrap_or(a);
        FmaI32 "fma.i32" (a: i32, b: i32, c: i32) -> i32 = a.wrapping_mul(b).wrapping_add(c);
        AbsI32 "abs.i32" (a: i32) -> i32 = a.wrapping_abs();
        MinI32S "min.i32.s" (a: i32, b: i32) -> i32 = a.min(b);
        MinI32U "min.i32.u" (a: u32, b: u32) -> u32 = a.min(b);
        MaxI32S "max.i32.s" (a: i32, b: i32) -> i32 = a.max(b);
        MaxI32U "max.i32.u" (a: u32, b: u32) -> u32 = a.max(b);
        NotI32 "not.i32" (a: i32) -> i32 = !a;
        AndI32 "and.i32" (a: i32, b: i32) -> i32 = a & b;
        OrI32 "or.i32" (a: i32, b: i32) -> i32 = a | b;
        XorI32 "xor.i32" (a: i32, b: i32) -> i32 = a ^ b;
        CtlzI32 "ctlz.i32" (a: u32) -> u32 = a.leading_zeros();
        ShlI32 "shl.i32" (a: i32, b: u32) -> i32 = a.wrapping_shl(b);
        ShrI32S "shr.i32.s" (a: i32, b: u32) -> i32 = a.wrapping_shr(b);
        ShrI32U "shr.i32.u" (a: u32, b: u32) -> u32 = a.wrapping_shr(b);
        CmpEqI32 "cmp.eq.i32" (a: i32, b: i32) -> bool = a == b;
        CmpNeI32 "cmp.ne.i32" (a: i32, b: i32) -> bool = a != b;
        CmpLtI32S "cmp.lt.i32.s" (a: i32, b: i32) -> bool = a < b;
        CmpLtI32U "cmp.lt.i32.u" (a: u32, b: u32) -> bool = a < b;
        CmpNzI32 "cmp.nz.i32" (a: i32) -> bool = a != 0;

        // The same in 64 bits.
        ConstI64Zero "const.i64.zero" () -> i64 = 0;
        AddI64 "add.i64" (a: i64, b: i64) -> i64 = a.wrapping_add(b);
        SubI64 "sub.i64" (a: i64, b: i64) -> i64 = a.wrapping_sub(b);
        MulI64 "mul.i64" (a: i64, b: i64) -> i64 = a.wrapping_mul(b);
        DivI64S "div.i64.s" (a: i64, b: i64) -> i64 = if b == 0 { 0 } else { a.wrapping_div(b) };
        DivI64U "div.i64.u" (a: u64, b: u64) -> u64 = a.checked_div(b).unwrap_or(0);
        RemI64S "rem.i64.s" (a: i64, b: i64) -> i64 = if b == 0 { a } else { a.wrapping_rem(b) };
        RemI64U "rem.i64.u" (a: u64, b: u64) -> u64 = a.checked_rem(b).unwrap_or(a);
        FmaI64 "fma.i64" (a: i64, b: i64, c: i64) -> i64 = a.wrapping_mul(b).wrapping_add(c);
        AbsI64 "abs.i64" (a: i64) -> i64 = a.wrapping_abs();
        MinI64S "min.i64.s" (a: i64, b: i64) -> i64 = a.min(b);
        MinI64U "min.i64.u" (a: u64, b: u64) -> u64 = a.min(b);
        MaxI64S "max.i64.s" (a: i64, b: i64) -> i64 = a.max(b);
        MaxI64U "max.i64.u" (a: u64, b: u64) -> u64 = a.max(b);
        NotI64 "not.i64" (a: i64) -> i64 = !a;
        AndI64 "and.i64" (a: i64, b: i64) -> i64 = a & b;
        OrI64 "or.i64" (a: i64, b: i64) -> i64 = a | b;
        XorI64 "xor.i64" (a: i64, b: i64) -> i64 = a ^ b;
        CtlzI64 "ctlz.i64" (a: u64) -> u64 = a.leading_zeros().into();
        ShlI64 "shl.i64" (a: i64, b: u32) -> i64 = a.wrapping_shl(b);
        ShrI64S "shr.i64.s" (a: i64, b: u32) -> i64 = a.wrapping_shr(b);
        ShrI64U "shr.i64.u" (a: u64, b: u32) -> u64 = a.wrapping_shr(b);
        CmpEqI64 "cmp.eq.i64" (a: i64, b: i64) -> bool = a == b;
        CmpNeI64 "cmp.ne.i64" (a: i64, b: i64) -> bool = a != b;
        CmpLtI64S "cmp.lt.i64.s" (a: i64, b: i64) -> bool = a < b;
        CmpLtI64U "cmp.lt.i64.u" (a: u64, b: u64) -> bool = a < b;
        CmpNzI64 "cmp.nz.i64" (a: i64) -> bool = a != 0;

        // Floats follow IEEE 754: `rem` rounds the quotient to the nearest integer, unlike C's
        // `fmod`, and `min` and `max` pass a NaN on. If an operand is NaN, an
        // ordered (`.o`) comparison is false and an unordered (`.u`) one is true.
        ConstF32Zero "const.f32.zero" () -> f32 = 0.0;
        AddF32 "add.f32" (a: f32, b: f32) -> f32 = a + b;
        SubF32 "sub.f32" (a: f32, b: f32) -> f32 = a - b;
        MulF32 "mul.f32" (a: f32, b: f32) -> f32 = a * b;
        DivF32 "div.f32" (a: f32, b: f32) -> f32 = a / b;
        RemF32 "rem.f32" (a: f32, b: f32) -> f32 = libm::remainderf(a, b);
        FmaF32 "fma.f32" (a: f32, b: f32, c: f32) -> f32 = a.mul_add(b, c);
        MinF32 "min.f32" (a: f32, b: f32) -> f32 = libm::fminimumf(a, b);
        MaxF32 "max.f32" (a: f32, b: f32) -> f32 = libm::fmaximumf(a, b);
        NegF32 "neg.f32" (a: f32) -> f32 = -a;
        AbsF32 "abs.f32" (a: f32) -> f32 = a.abs();
        CeilF32 "ceil.f32" (a: f32) -> f32 = a.ceil();
        FloorF32 "floor.f32" (a: f32) -> f32 = a.floor();
        RoundF32 "round.f32" (a: f32) -> f32 = a.round();
        RoundF32Even "round.f32.even" (a: f32) -> f32 = a.round_ties_even();
        SqrtF32 "sqrt.f32" (a: f32) -> f32 = a.sqrt();
        RsqrtF32 "rsqrt.f32" (a: f32) -> f32 = a.sqrt().recip();
        ExpF32 "exp.f32" (a: f32) -> f32 = a.exp();
        Exp2F32 "exp2.f32" (a: f32) -> f32 = a.exp2();
        Expm1F32 "expm1.f32" (a: f32) -> f32 = a.exp_m1();
        LogF32 "log.f32" (a: f32) -> f32 = a.ln();
        Log2F32 "log2.f32" (a: f32) -> f32 = a.log2();
        Log10F32 "log10.f32" (a: f32) -> f32 = a.log10();
        Log1pF32 "log1p.f32" (a: f32) -> f32 = a.ln_1p();
        SinF32 "sin.f32" (a: f32) -> f32 = a.sin();
        CosF32 "cos.f32" (a: f32) -> f32 = a.cos();
        AtanF32 "atan.f32" (a: f32) -> f32 = a.atan();
        TanhF32 "tanh.f32" (a: f32) -> f32 = a.tanh();
        ErfF32 "erf.f32" (a: f32) -> f32 = libm::erff(a);
        Atan2F32 "atan2.f32" (a: f32, b: f32) -> f32 = a.atan2(b);
        PowF32 "pow.f32" (a: f32, b: f32) -> f32 = a.powf(b);
        CmpEqF32O "cmp.eq.f32.o" (a: f32, b: f32) -> bool = a == b;
        CmpEqF32U "cmp.eq.f32.u" (a: f32, b: f32) -> bool = a == b || a.is_nan() || b.is_nan();
        CmpNeF32O "cmp.ne.f32.o" (a: f32, b: f32) -> bool = a != b && !a.is_nan() && !b.is_nan();
        CmpNeF32U "cmp.ne.f32.u" (a: f32, b: f32) -> bool = a != b;
        CmpLtF32O "cmp.lt.f32.o" (a: f32, b: f32) -> bool = a < b;
        CmpLtF32U "cmp.lt.f32.u" (a: f32, b: f32) -> bool = a < b || a.is_nan() || b.is_nan();
        CmpLteF32O "cmp.lte.f32.o" (a: f32, b: f32) -> bool = a <= b;
        CmpLteF32U "cmp.lte.f32.u" (a: f32, b: f32) -> bool = a <= b || a.is_nan() || b.is_nan();
        CmpNanF32 "cmp.nan.f32" (a: f32) -> bool = a.is_nan();

        // The same in 64 bits.
        ConstF64Zero "const.f64.zero" () -> f64 = 0.0;
        AddF64 "add.f64" (a: f64, b: f64) -> f64 = a + b;
        SubF64 "sub.f64" (a: f64, b: f64) -> f64 = a - b;
        MulF64 "mul.f64" (a: f64, b: f64) -> f64 = a * b;
        DivF64 "div.f64" (a: f64, b: f64) -> f64 = a / b;
        RemF64 "rem.f64" (a: f64, b: f64) -> f64 = libm::remainder(a, b);
        FmaF64 "fma.f64" (a: f64, b: f64, c: f64) -> f64 = a.mul_add(b, c);
        MinF64 "min.f64" (a: f64, b: f64) -> f64 = libm::fminimum(a, b);
        MaxF64 "max.f64" (a: f64, b: f64) -> f64 = libm::fmaximum(a, b);
        NegF64 "neg.f64" (a: f64) -> f64 = -a;
        AbsF64 "abs.f64" (a: f64) -> f64 = a.abs();
        CeilF64 "ceil.f64" (a: f64) -> f64 = a.ceil();
        FloorF64 "floor.f64" (a: f64) -> f64 = a.floor();
        RoundF64 "round.f64" (a: f64) -> f64 = a.round();
        RoundF64Even "round.f64.even" (a: f64) -> f64 = a.round_ties_even();
        SqrtF64 "sqrt.f64" (a: f64) -> f64 = a.sqrt();
        RsqrtF64 "rsqrt.f64" (a: f64) -> f64 = a.sqrt().recip();
        ExpF64 "exp.f64" (a: f64) -> f64 = a.exp();
        Exp2F64 "exp2.f64" (a: f64) -> f64 = a.exp2();
        Expm1F64 "expm1.f64" (a: f64) -> f64 = a.exp_m1();
        LogF64 "log.f64" (a: f64) -> f64 = a.ln();
        Log2F64 "log2.f64" (a: f64) -> f64 = a.log2();
        Log10F64 "log10.f64" (a: f64) -> f64 = a.log10();
        Log1pF64 "log1p.f64" (a: f64) -> f64 = a.ln_1p();
        SinF64 "sin.f64" (a: f64) -> f64 = a.sin();
        CosF64 "cos.f64" (a: f64) -> f64 = a.cos();
        AtanF64 "atan.f64" (a: f64) -> f64 = a.atan();
        TanhF64 "tanh.f64" (a: f64) -> f64 = a.tanh();
        ErfF64 "erf.f64" (a: f64) -> f64 = libm::erf(a);
        Atan2F64 "atan2.f64" (a: f64, b: f64) -> f64 = a.atan2(b);
        PowF64 "pow.f64" (a: f64, b: f64) -> f64 = a.powf(b);
        CmpEqF64O "cmp.eq.f64.o" (a: f64, b: f64) -> bool = a == b;
        CmpEqF64U "cmp.eq.f64.u" (a: f64, b: f64) -> bool = a == b || a.is_nan() || b.is_nan();
        CmpNeF64O "cmp.ne.f64.o" (a: f64, b: f64) -> bool = a != b && !a.is_nan() && !b.is_nan();
        CmpNeF64U "cmp.ne.f64.u" (a: f64, b: f64) -> bool = a != b;
        CmpLtF64O "cmp.lt.f64.o" (a: f64, b: f64) -> bool = a < b;
        CmpLtF64U "cmp.lt.f64.u" (a: f64, b: f64) -> bool = a < b || a.is_nan() || b.is_nan();
        CmpLteF64O "cmp.lte.f64.o" (a: f64, b: f64) -> bool = a <= b;
        CmpLteF64U "cmp.lte.f64.u" (a: f64, b: f64) -> bool = a <= b || a.is_nan() || b.is_nan();
        CmpNanF64 "cmp.nan.f64" (a: f64) -> bool = a.is_nan();

        // Conversions, named from, then to. A float goes to the nearest integer, halves away from
        // zero; it saturates, and NaN gives 0.
        TruncI32I8 "trunc.i32.i8" (a: u32) -> u32 = a & 0xff;
        TruncI32I16 "trunc.i32.i16" (a: u32) -> u32 = a & 0xffff;
        TruncI64I32 "trunc.i64.i32" (a: i64) -> i32 = a as i32;
        ExtI8I32S "ext.i8.i32.s" (a: i32) -> i32 = (a as i8).into();
        ExtI8I32U "ext.i8.i32.u" (a: u32) -> u32 = (a as u8).into();
        ExtI16I32S "ext.i16.i32.s" (a: i32) -> i32 = (a as i16).into();
        ExtI16I32U "ext.i16.i32.u" (a: u32) -> u32 = (a as u16).into();
        ExtI32I64S "ext.i32.i64.s" (a: i32) -> i64 = a.into();
        ExtI32I64U "ext.i32.i64.u" (a: u32) -> u64 = a.into();
        TruncF64F32 "trunc.f64.f32" (a: f64) -> f32 = a as f32;
        ExtF32F64 "ext.f32.f64" (a: f32) -> f64 = a.into();
        CastSi32F32 "cast.si32.f32" (a: i32) -> f32 = a as f32;
        CastUi32F32 "cast.ui32.f32" (a: u32) -> f32 = a as f32;
        CastSi64F32 "cast.si64.f32" (a: i64) -> f32 = a as f32;
        CastUi64F32 "cast.ui64.f32" (a: u64) -> f32 = a as f32;
        CastF32Si32 "cast.f32.si32" (a: f32) -> i32 = a.round() as i32;
        CastF32Ui32 "cast.f32.ui32" (a: f32) -> u32 = a.round() as u32;
        CastF32Si64 "cast.f32.si64" (a: f32) -> i64 = a.round() as i64;
        CastF32Ui64 "cast.f32.ui64" (a: f32) -> u64 = a.round() as u64;
        BitcastI32F32 "bitcast.i32.f32" (a: u32) -> f32 = f32::from_bits(a);
        BitcastF32I32 "bitcast.f32.i32" (a: f32) -> u32 = a.to_bits();
        CastSi32F64 "cast.si32.f64" (a: i32) -> f64 = a as f64;
        CastUi32F64 "cast.ui32.f64" (a: u32) -> f64 = a as f64;
        CastSi64F64 "cast.si64.f64" (a: i64) -> f64 = a as f64;
        CastUi64F64 "cast.ui64.f64" (a: u64) -> f64 = a as f64;
        CastF64Si32 "cast.f64.si32" (a: f64) -> i32 = a.round() as i32;
        CastF64Ui32 "cast.f64.ui32" (a: f64) -> u32 = a.round() as u32;
        CastF64Si64 "cast.f64.si64" (a: f64) -> i64 = a.round() as i64;
        CastF64Ui64 "cast.f64.ui64" (a: f64) -> u64 = a.round() as u64;
        BitcastI64F64 "bitcast.i64.f64" (a: u64) -> f64 = f64::from_bits(a);
        BitcastF64I64 "bitcast.f64.i64" (a: f64) -> u64 = a.to_bits();
    }
}
