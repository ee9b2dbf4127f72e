unit_tests += {
}
