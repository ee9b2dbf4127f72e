kube = declare_dependency(dependencies: [base, curl])
