unit_tests += {
    'server': [http],
}
