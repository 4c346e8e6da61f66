local coroutine, internals = ...

internals.main_thread = create(coroutine.running)

function coroutine.resume(...)
  local thread = ...
  if not is_thread(thread) then thread_argument(pack(...), 1) end
  local refusal = why_not_resume(thread)
  if refusal then return false, refusal end
  return try(values(true, spread(resume(thread, after(pack(...), 1)))), values(false, caught()))
end

function coroutine.yield(...)
  return spread(suspend(pack(...)))
end

function coroutine.close(...)
  local thread = check_closing(...)
  return try(close(thread) or true, values(false, caught()))
end

-- Closing a coroutine that has failed raises its error again, unless a variable that it closes raises another.
local function abandon(thread, problem)
  fail((try(close(thread) or problem, caught())))
end

function coroutine.wrap(...)
  local thread = create(...)
  return function(...)
    local refusal = why_not_resume(thread)
    if refusal then fail(refusal) end
    return try(spread(resume(thread, pack(...))), abandon(thread, caught()))
  end
end
