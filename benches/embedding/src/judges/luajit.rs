//! LuaJIT through mlua, with its compiler on and so with no limits.

use std::sync::Arc;

use mlua::{
    BorrowedStr, Function, IntoLua, Lua, LuaSerdeExt, MetaMethod, Table, UserData, UserDataFields,
    UserDataMethods,
};

use super::Judge;
use crate::payment::{Address, Method, Payment, RULE, Verdict, is_blocked};

struct State {
    verdict: Function,
    /// The keys of its result.
    keys: [mlua::LuaString; 3],
    lua: Lua,
}

impl State {
    fn new() -> Self {
        let lua = Lua::new();
        let blocked = lua.create_function(|_, host: BorrowedStr| Ok(is_blocked(&host))).unwrap();
        lua.globals().set("is_blocked", blocked).unwrap();
        // LuaJIT is Lua 5.1, which has no `//`.
        lua.load(RULE.replace("payment.time_ms // 60000", "math.floor(payment.time_ms / 60000)"))
            .exec()
            .unwrap();
        let keys = ["score", "reasons", "action"].map(|key| lua.create_string(key).unwrap());
        Self { verdict: lua.globals().get("verdict").unwrap(), keys, lua }
    }

    fn call(&self, payment: impl IntoLua) -> Verdict {
        let (result, [score, reasons, action]): (Table, _) =
            (self.verdict.call(payment).unwrap(), &self.keys);
        Verdict {
            score: result.raw_get(score).unwrap(),
            reasons: result.raw_get(reasons).unwrap(),
            action: result.raw_get(action).unwrap(),
        }
    }
}

/// Copies each event into tables.
pub struct BySerde(State);

impl Judge for BySerde {
    fn new() -> Self {
        Self(State::new())
    }

    fn verdict(&mut self, payment: &Arc<Payment>) -> Verdict {
        let options = mlua::serde::SerializeOptions::new().serialize_none_to_null(false);
        self.0.call(self.0.lua.to_value_with(&**payment, options).unwrap())
    }
}

/// Makes a userdata, which shares the event, for each part that the rule reads.
pub struct ByUserData(State);

impl Judge for ByUserData {
    fn new() -> Self {
        Self(State::new())
    }

    fn verdict(&mut self, payment: &Arc<Payment>) -> Verdict {
        self.0.call(Whole(Arc::clone(payment)))
    }
}

struct Whole(Arc<Payment>);
struct MethodOf(Arc<Payment>);
struct CustomerOf(Arc<Payment>);
struct AddressOf(Arc<Payment>, fn(&Payment) -> &Address);
struct ItemsOf(Arc<Payment>);
struct ItemOf(Arc<Payment>, usize);
struct HeadersOf(Arc<Payment>);

impl UserData for Whole {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("time_ms", |_, it| Ok(it.0.time_ms));
        fields.add_field_method_get("amount", |_, it| Ok(it.0.amount));
        fields.add_field_method_get("risk", |_, it| Ok(it.0.risk));
        fields.add_field_method_get("host", |lua, it| lua.create_string(&it.0.host));
        fields.add_field_method_get("coupon", |lua, it| it.0.coupon.as_deref().into_lua(lua));
        fields.add_field_method_get("method", |_, it| Ok(MethodOf(Arc::clone(&it.0))));
        fields.add_field_method_get("customer", |_, it| Ok(CustomerOf(Arc::clone(&it.0))));
        fields.add_field_method_get("items", |_, it| Ok(ItemsOf(Arc::clone(&it.0))));
        fields.add_field_method_get("headers", |_, it| Ok(HeadersOf(Arc::clone(&it.0))));
    }
}

impl UserData for MethodOf {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("kind", |_, it| {
            Ok(match it.0.method {
                Method::Card { .. } => "Card",
                Method::Bank { .. } => "Bank",
                Method::Wallet => "Wallet",
            })
        });
        fields.add_field_method_get("three_ds", |_, it| {
            Ok(matches!(it.0.method, Method::Card { three_ds: true, .. }))
        });
    }
}

impl UserData for CustomerOf {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("id", |_, it| Ok(it.0.customer.id));
        fields.add_field_method_get("email", |lua, it| lua.create_string(&it.0.customer.email));
        fields.add_field_method_get("age_days", |_, it| Ok(it.0.customer.age_days));
        fields.add_field_method_get("billing", |_, it| {
            Ok(AddressOf(Arc::clone(&it.0), |it| &it.customer.billing))
        });
        fields.add_field_method_get("shipping", |_, it| {
            let address =
                || AddressOf(Arc::clone(&it.0), |it| it.customer.shipping.as_ref().unwrap());
            Ok(it.0.customer.shipping.is_some().then(address))
        });
    }
}

impl UserData for AddressOf {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("country", |lua, it| lua.create_string(&it.1(&it.0).country));
    }
}

impl UserData for ItemsOf {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::Len, |_, it, ()| Ok(it.0.items.len()));
        methods.add_meta_method(MetaMethod::Index, |_, it, index: usize| {
            Ok(ItemOf(Arc::clone(&it.0), index - 1))
        });
    }
}

impl UserData for ItemOf {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("category", |lua, it| {
            lua.create_string(&it.0.items[it.1].category)
        });
        fields.add_field_method_get("quantity", |_, it| Ok(it.0.items[it.1].quantity));
        fields.add_field_method_get("price", |_, it| Ok(it.0.items[it.1].price));
    }
}

impl UserData for HeadersOf {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::Index, |lua, it, name: BorrowedStr| {
            it.0.headers.get(&*name).map(String::as_str).into_lua(lua)
        });
    }
}
