name: CI

# The jobs on Windows have never run: see docs/verification.md.
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The test of an upgrade builds the last release.
      - name: Install actionlint
        run: |
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
          echo "$(go env GOPATH)/bin" >> "$GITHUB_PATH"
      - name: Install micromamba, for the tests against .NET and PowerShell
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Lint, and test under sanitizers and Wine
        run: .ci/run
      - name: Build the Windows sources with clang
        run: cmake --preset windows-clang && cmake --build --preset windows-clang

  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - name: Build and package
        run: scripts/build && scripts/package --output build/packages
      - name: Make an upgrade that fails late, for the test of a rollback
        run: |
          scripts/package --version 99.0.0 --output build/failing
          xargs -a tests/system/fail_late.sql -d '\n' -n 1 msibuild build/failing/winvitals.msi -q
          cp build/failing/winvitals.msi build/packages/fails-on-purpose.msi
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/packages

  # The whole suite on real Windows, where the tests that Wine skips run too. The runner's image
  # has CMake, Ninja, mingw-w64 and Node.js, and its account is an administrator.
  windows:
    runs-on: windows-2022
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        preset: [msvc, windows]
    env:
      PRESET: ${{ matrix.preset }}
    defaults:
      run:
        shell: pwsh
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Let only administrators write the checkout, as the service demands
        run: >
          icacls . /inheritance:r /grant '*S-1-5-18:(OI)(CI)F' '*S-1-5-32-544:(OI)(CI)F'
          '*S-1-5-32-545:(OI)(CI)RX'
      - name: Put MSVC on the path
        if: matrix.preset == 'msvc'
        run: |
          $studio = vswhere -latest -products * -property installationPath
          & "$studio\Common7\Tools\Launch-VsDevShell.ps1" -Arch amd64 -SkipAutomaticLocation
          foreach ($name in 'PATH', 'INCLUDE', 'LIB') {
            "$name=$((Get-Item "env:$name").Value)" >> $env:GITHUB_ENV
          }
      - name: Install statsd
        run: npm install --prefix build/deps/statsd --omit=optional --ignore-scripts statsd@0.9.0
      - name: Configure
        run: cmake --preset $env:PRESET
      - name: Build
        run: cmake --build --preset $env:PRESET
      - name: Test
        run: >
          ctest --test-dir "build/$env:PRESET" --output-on-failure --output-junit results.xml
          --test-output-size-passed 1000000
      - name: List skipped and failed tests
        if: ${{ !cancelled() }}
        run: python -X utf8 scripts/lib/summarize.py "build/$env:PRESET/results.xml"

  # The MSI as users get it, on a server with IIS.
  windows-server:
    needs: package
    runs-on: windows-2022
    timeout-minutes: 90
    env:
      WINVITALS_PACKAGES: ${{ github.workspace }}\build\packages
      DOTNET_CLI_TELEMETRY_OPTOUT: "1"
    defaults:
      run:
        shell: powershell # Windows' own, which has the module ServerManager.
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: build/packages
      - name: Install IIS with ASP.NET
        run: |
          $result = Install-WindowsFeature Web-Server, Web-Asp-Net45, Web-Ftp-Server
          if (-not $result.Success) { throw "IIS was not installed: $($result.ExitCode)" }
          Start-Service W3SVC
      - name: Install IIS's module for ASP.NET Core
        run: |
          $bundle = "$env:RUNNER_TEMP\hosting.exe"
          curl.exe -fsSL -o $bundle https://aka.ms/dotnet/8.0/dotnet-hosting-win.exe
          $setup = Start-Process $bundle '/install /quiet /norestart OPT_NO_X86=1' -Wait -PassThru
          if ($setup.ExitCode -notin 0, 3010) { throw "Not installed: $($setup.ExitCode)" }
          iisreset
      - name: Have crashes logged, without a debugger or a dialog
        run: |
          $software = 'HKLM:\SOFTWARE\Microsoft'
          Remove-ItemProperty "$software\Windows NT\CurrentVersion\AeDebug" Debugger -ErrorAction Ignore
          Remove-ItemProperty "$software\.NETFramework" DbgManagedDebugger -ErrorAction Ignore
          Set-ItemProperty "$software\Windows\Windows Error Reporting" Disabled 0
          Set-ItemProperty "$software\Windows\Windows Error Reporting" DontShowUI 1
          Set-Service WerSvc -StartupType Manual
      - name: Configure
        run: cmake --preset windows -DWINVITALS_WERROR=OFF
      - name: Build the tests' programs
        run: cmake --build --preset windows --target winvitals hold_threads install_package
      - name: Test
        run: python -B -X utf8 tests/system/run.py tests/system/test_real_server.py
      - name: Ask Windows itself
        if: ${{ !cancelled() }}
        run: python -B -X utf8 tests/system/run.py tests/system/test_real_windows.py
