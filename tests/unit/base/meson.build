unit_tests += {
    'quantity': [base],
    'settings': [base],
    'units': [base],
    'loop': [base],
}
