//! The command embeds `scenarios/`, and `include_dir!` cannot tell Cargo of a new file there.

fn main() {
    println!("cargo::rerun-if-changed=scenarios");
}
