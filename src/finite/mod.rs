//! The search of finite positions.
