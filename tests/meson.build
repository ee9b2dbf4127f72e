subdir('unit')
executable('kube-probe', 'cluster/kube_probe.c', dependencies: kube)
subdir('bench')
subdir('node')
