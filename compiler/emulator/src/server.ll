; Obeys commands of six words from its standard input, until that ends. The first word is
;   0: map memory at `a`, of `b` bytes;      1: receive `b` bytes there;
;   2: send the `b` bytes that are there;    3: call `a` with the other four.
; Linux numbers its calls alike on Arm and RISC-V. SYSTEM stands for the instruction that makes one.

define void @kernel() nounwind {
entry:
  %command = alloca [6 x i64]
  %at = ptrtoint ptr %command to i64
  br label %next
next:
  call void @transfer(i64 63, i64 0, i64 %at, i64 48)
  %words = load volatile [6 x i64], ptr %command
  %kind = extractvalue [6 x i64] %words, 0
  %a = extractvalue [6 x i64] %words, 1
  %b = extractvalue [6 x i64] %words, 2
  %c = extractvalue [6 x i64] %words, 3
  %d = extractvalue [6 x i64] %words, 4
  %e = extractvalue [6 x i64] %words, 5
  switch i64 %kind, label %run [i64 0, label %map  i64 1, label %receive  i64 2, label %send]
map:
  ; Readable, writable and executable; private, anonymous and fixed.
  %mapped = call i64 SYSTEM(i64 222, i64 %a, i64 %b, i64 7, i64 50, i64 -1, i64 0)
  br label %next
receive:
  call void @transfer(i64 63, i64 0, i64 %a, i64 %b)
  br label %next
send:
  call void @transfer(i64 64, i64 1, i64 %a, i64 %b)
  br label %next
run:
  %function = inttoptr i64 %a to ptr
  call void %function(i64 %b, i64 %c, i64 %d, i64 %e)
  br label %next
}

; Reads or writes all the bytes, or else ends the process.
define internal void @transfer(i64 %call, i64 %file, i64 %start, i64 %count) nounwind {
entry:
  br label %test
test:
  %done = phi i64 [0, %entry], [%more, %move]
  %left = sub i64 %count, %done
  %is_whole = icmp eq i64 %left, 0
  br i1 %is_whole, label %return, label %move
move:
  %at = add i64 %start, %done
  %moved = call i64 SYSTEM(i64 %call, i64 %file, i64 %at, i64 %left, i64 0, i64 0, i64 0)
  %more = add i64 %done, %moved
  %goes_on = icmp sgt i64 %moved, 0
  br i1 %goes_on, label %test, label %exit
exit:
  %never = call i64 SYSTEM(i64 93, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0)
  unreachable
return:
  ret void
}
