//! LuaJIT through mlua, with its compiler on and so with no limits.

use mlua::{AnyUserData, Function, Lua, UserData, UserDataFields};

use super::Contender;
use crate::workload::{Event, events, startup_script, step};

impl UserData for Event {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("amount", |_, event| Ok(event.amount));
        fields.add_field_method_get("qty", |_, event| Ok(event.qty));
        fields.add_field_method_get("age", |_, event| Ok(event.age));
        fields.add_field_method_get("failed", |_, event| Ok(event.failed));
        fields.add_field_method_get("country", |lua, event| lua.create_string(&event.country));
    }
}

pub struct LuaJit {
    add: Function,
    steps: Function,
    rule: Function,
    /// Overwriting one userdata takes half the time of lending each event through a scope.
    event: AnyUserData,
    _state: Lua,
}

impl Contender for LuaJit {
    type Prepared = String;
    type Started = Lua;

    fn new() -> Self {
        let lua = Lua::new();
        assert!(lua.load("return jit.status()").eval::<bool>().unwrap());
        lua.load(include_str!("../../programs/rule.lua")).exec().unwrap();
        lua.load(include_str!("../../programs/calls.lua")).exec().unwrap();
        let globals = lua.globals();
        globals.set("step", lua.create_function(|_, (x, i)| Ok(step(x, i))).unwrap()).unwrap();
        Self {
            add: globals.get("add").unwrap(),
            steps: globals.get("steps").unwrap(),
            rule: globals.get("rule").unwrap(),
            event: lua.create_userdata(events().swap_remove(0)).unwrap(),
            _state: lua,
        }
    }

    #[inline]
    fn add(&mut self, a: i64, b: i64) -> i64 {
        self.add.call((a, b)).unwrap()
    }

    fn steps(&mut self, count: i64) -> i64 {
        self.steps.call(count).unwrap()
    }

    #[inline]
    fn rule(&mut self, event: &Event) -> i64 {
        let overwrite = |reused: &mut Event| {
            let mut country = std::mem::take(&mut reused.country);
            country.clone_from(&event.country);
            *reused = Event { country, ..*event };
        };
        self.event.borrow_mut_scoped(overwrite).unwrap();
        self.rule.call(&self.event).unwrap()
    }

    fn prepare() -> String {
        startup_script(include_str!("../../programs/startup.lua"))
    }

    fn start(script: &String, a: i64, b: i64) -> (Lua, i64) {
        let lua = Lua::new();
        lua.load(script).exec().unwrap();
        let result = lua.globals().get::<Function>("f7").unwrap().call((a, b)).unwrap();
        (lua, result)
    }
}
