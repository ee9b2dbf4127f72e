subdir('base')
subdir('wire')
subdir('sizing')
subdir('kube')
