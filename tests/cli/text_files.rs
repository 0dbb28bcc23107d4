//! Inputs that must give the right result or a refusal.
