//! The `cf` dialect.

dialect! {
    Cf;
    Br = "cf.br",
    CondBr = "cf.cond_br",
    Switch = "cf.switch",
    Assert = "cf.assert",
}
