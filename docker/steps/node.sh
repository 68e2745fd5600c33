have npm || install_debian nodejs npm
npm --version
