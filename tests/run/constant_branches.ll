; Code behind a constant condition is dropped, so what it names need not exist.
; prints: 7

@format = private constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)
declare i32 @exists_nowhere()

define i32 @main() {
entry:
  br i1 false, label %never, label %choose
choose:
  switch i32 2, label %never [ i32 1, label %never
                               i32 2, label %done ]
never:
  %missing = call i32 @exists_nowhere()
  br label %done
done:
  %result = phi i32 [ %missing, %never ], [ 7, %choose ]
  call i32 (ptr, ...) @printf(ptr @format, i32 %result)
  ret i32 0
}
