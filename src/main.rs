fn main() -> std::process::ExitCode {
    egress_probe::cli::main()
}
