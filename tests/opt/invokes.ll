; Inlining at an invoke.

declare i32 @personality(...)
declare i32 @other_personality(...)
declare void @may_throw(i32)
declare void @quiet(i32) nounwind
@inner_type = external constant i8
@outer_type = external constant i8

define i32 @plain(i32 %x) {
  call void @may_throw(i32 %x)
  call void @quiet(i32 %x)
  call void @may_throw(i32 2)
  ret i32 %x
}

; has 2: invoke void @may_throw
; has 1: call void @quiet
; lacks: @plain
define i32 @calls_become_invokes(i32 %x) personality ptr @personality {
  %result = invoke i32 @plain(i32 %x) to label %done unwind label %pad
done:
  ret i32 %result
pad:
  %exception = landingpad { ptr, i32 } catch ptr null
  ret i32 -1
}

define void @cleans_up() personality ptr @personality {
  invoke void @may_throw(i32 1) to label %done unwind label %pad
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup catch ptr @inner_type
  call void @quiet(i32 7)
  resume { ptr, i32 } %exception
}

; has: catch ptr @inner_type\s+catch ptr @outer_type
; lacks: resume|@cleans_up
define i32 @resume_becomes_a_jump() personality ptr @personality {
  invoke void @cleans_up() to label %done unwind label %pad
done:
  ret i32 0
pad:
  %exception = landingpad { ptr, i32 } catch ptr @outer_type
  %selector = extractvalue { ptr, i32 } %exception, 1
  ret i32 %selector
}

; has: personality ptr @personality
; lacks: @cleans_up
define void @adopts_the_personality() {
  call void @cleans_up()
  ret void
}

; has: invoke void @cleans_up
define void @keeps_its_own_personality() personality ptr @other_personality {
  invoke void @cleans_up() to label %done unwind label %pad
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } catch ptr null
  ret void
}

declare void @stop() noreturn
declare i32 @after_the_end()

; has: unreachable
; lacks: invoke
define i32 @invoke_after_no_return() personality ptr @personality {
  call void @stop()
  %value = invoke i32 @after_the_end() to label %done unwind label %pad
done:
  ret i32 %value
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}
