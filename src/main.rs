fn main() -> std::process::ExitCode {
    evigate::main()
}
