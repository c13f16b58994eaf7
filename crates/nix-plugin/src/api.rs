//! The part of Nix's C API that the plugin uses.
//!
//! The functions are looked up at run time, so the library loads into a Nix that lacks them.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::mem::transmute;

macro_rules! opaque {
    ($($name:ident)*) => {$(
        #[repr(C)]
        pub struct $name([u8; 0]);
    )*};
}
opaque!(Context State Value PrimOp);

pub const OK: c_int = 0;
pub const ERROR_UNKNOWN: c_int = -1;

pub type PrimOpFn =
    unsafe extern "C" fn(*mut c_void, *mut Context, *mut State, *mut *mut Value, *mut Value);
pub type StringCallback = unsafe extern "C" fn(*const c_char, c_uint, *mut c_void);

macro_rules! api {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Api {
            /// `None` unless the process has every function.
            pub fn find() -> Option<Self> {
                Some(Self {$(
                    $name: {
                        let name = concat!("nix_", stringify!($name), "\0");
                        // SAFETY: the name ends in a NUL.
                        let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr().cast()) };
                        if address.is_null() {
                            return None;
                        }
                        // SAFETY: Nix's headers give the function of this name this signature.
                        unsafe {
                            transmute::<*mut c_void, unsafe extern "C" fn($($argument),*) $(-> $result)?>(address)
                        }
                    },
                )*})
            }
        }
    };
}

api! {
    c_context_create() -> *mut Context;
    c_context_free(*mut Context);
    set_err_msg(*mut Context, c_int, *const c_char) -> c_int;
    alloc_primop(*mut Context, PrimOpFn, c_int, *const c_char, *const *const c_char, *const c_char, *mut c_void) -> *mut PrimOp;
    register_primop(*mut Context, *mut PrimOp) -> c_int;
    alloc_value(*mut Context, *mut State) -> *mut Value;
    gc_decref(*mut Context, *const c_void) -> c_int;
    expr_eval_from_string(*mut Context, *mut State, *const c_char, *const c_char, *mut Value) -> c_int;
    value_call(*mut Context, *mut State, *mut Value, *mut Value, *mut Value) -> c_int;
    get_string(*mut Context, *const Value, StringCallback, *mut c_void) -> c_int;
    init_string(*mut Context, *mut Value, *const c_char) -> c_int;
    copy_value(*mut Context, *mut Value, *const Value) -> c_int;
}
