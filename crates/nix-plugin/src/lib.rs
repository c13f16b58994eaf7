//! `builtins.podRolesCheck`: from a node's description to the JSON of `pod-roles check`, as a value.
//!
//! Values cross the boundary as JSON, which Nix itself writes and reads. So the plugin never asks
//! a value of unknown type for its contents, which would abort Nix.

mod api;

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;
use std::{ptr, slice, thread};

use api::{Api, Context, ERROR_UNKNOWN, OK, State, Value};

static API: OnceLock<Api> = OnceLock::new();

/// Nix calls this once, after it has loaded the library.
#[unsafe(no_mangle)]
pub extern "C" fn nix_plugin_entry() {
    let Some(found) = Api::find() else { return };
    let api = API.get_or_init(|| found);
    let arguments = [c"description".as_ptr(), ptr::null()];
    let doc = c"Runs the rules of pod-roles on `system.build.podRoles.description` of a node.";
    // SAFETY: every string ends in a NUL, the list of arguments in a null, and Nix copies them.
    unsafe {
        let context = (api.c_context_create)();
        let name = c"__podRolesCheck".as_ptr();
        let primop = (api.alloc_primop)(
            context,
            check,
            1,
            name,
            arguments.as_ptr(),
            doc.as_ptr(),
            ptr::null_mut(),
        );
        if !primop.is_null() {
            (api.register_primop)(context, primop);
        }
        (api.c_context_free)(context);
    }
}

/// The context holds an error, which Nix raises when the primop returns. Any further call with
/// that context would clear it.
struct Raised;

/// One call of the primop. Its pointers are those that Nix passed, and are valid while it lives.
struct Call {
    api: &'static Api,
    context: *mut Context,
    state: *mut State,
    allocated: Vec<*mut Value>,
}

unsafe extern "C" fn check(
    _: *mut c_void,
    context: *mut Context,
    state: *mut State,
    arguments: *mut *mut Value,
    result: *mut Value,
) {
    let Some(api) = API.get() else { return };
    let mut call = Call {
        api,
        context,
        state,
        allocated: Vec::new(),
    };
    // SAFETY: the primop has one argument, and `result` is an uninitialised value.
    let _ = unsafe { call.check(*arguments, result) };
    for value in call.allocated {
        // SAFETY: `alloc_value` gave the value one reference, and this returns it.
        unsafe { (api.gc_decref)(ptr::null_mut(), value.cast()) };
    }
}

impl Call {
    unsafe fn check(&mut self, description: *mut Value, result: *mut Value) -> Result<(), Raised> {
        // SAFETY: all values come from this evaluator, and `toJSON` gives a string or an error.
        unsafe {
            let json = self.apply(c"builtins.toJSON", description)?;
            let mut bytes = Vec::<u8>::new();
            raised((self.api.get_string)(
                self.context,
                json,
                append,
                (&raw mut bytes).cast(),
            ))?;

            let report = run_rules(&bytes).map_err(|message| self.raise(&message))?;
            let text = self.allocate()?;
            raised((self.api.init_string)(self.context, text, report.as_ptr()))?;
            let report = self.apply(c"builtins.fromJSON", text)?;
            raised((self.api.copy_value)(self.context, result, report))
        }
    }

    unsafe fn apply(
        &mut self,
        function: &CStr,
        argument: *mut Value,
    ) -> Result<*mut Value, Raised> {
        let (callee, result) = (self.allocate()?, self.allocate()?);
        let (api, context, state) = (self.api, self.context, self.state);
        // SAFETY: the strings end in a NUL, and the caller vouches for `argument`.
        unsafe {
            raised((api.expr_eval_from_string)(
                context,
                state,
                function.as_ptr(),
                c"/".as_ptr(),
                callee,
            ))?;
            raised((api.value_call)(context, state, callee, argument, result))?;
        }
        Ok(result)
    }

    fn allocate(&mut self) -> Result<*mut Value, Raised> {
        // SAFETY: see `Call`.
        let value = unsafe { (self.api.alloc_value)(self.context, self.state) };
        if value.is_null() {
            return Err(Raised);
        }
        self.allocated.push(value);
        Ok(value)
    }

    fn raise(&self, message: &str) -> Raised {
        let message = format!("podRolesCheck: {}", message.replace('\0', ""));
        let message = CString::new(message).unwrap_or_default();
        // SAFETY: see `Call`. Nix copies the message.
        unsafe { (self.api.set_err_msg)(self.context, ERROR_UNKNOWN, message.as_ptr()) };
        Raised
    }
}

/// The rules get a thread of their own: a deep evaluation may have left little of Nix's stack, and
/// a panic must not unwind into it.
fn run_rules(description: &[u8]) -> Result<CString, String> {
    let rules = || {
        let description = String::from_utf8_lossy(description);
        let report =
            pod_roles::check_description(&description).map_err(|error| format!("{error:#}"))?;
        CString::new(report).map_err(|error| error.to_string())
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .stack_size(8 << 20)
            .spawn_scoped(scope, rules);
        let outcome = thread.map_err(|error| error.to_string())?.join();
        outcome.unwrap_or_else(|_| Err("the rules crashed".into()))
    })
}

fn raised(code: c_int) -> Result<(), Raised> {
    if code == OK { Ok(()) } else { Err(Raised) }
}

unsafe extern "C" fn append(start: *const c_char, length: c_uint, bytes: *mut c_void) {
    // SAFETY: Nix passes `length` readable bytes, and back the vector that `Call::check` gave it.
    unsafe {
        (*bytes.cast::<Vec<u8>>()).extend(slice::from_raw_parts(start.cast(), length as usize))
    }
}
