fn main() -> std::process::ExitCode {
    pod_roles::main()
}
