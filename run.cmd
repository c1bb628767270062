@echo off
rem Sets up .venv on first use. `run` opens the app, `run test` runs the tests, and anything else goes to shred-studio.
rem The Python in .venv does not start the launcher, because Windows could not then replace it.
setlocal
for %%P in ("%PYTHON%" py python python3) do (
  call %%P -c "import sys; sys.exit(sys.version_info < (3, 6))" <nul >nul 2>nul && set "starter=%%~P" && goto launch
)
>&2 echo shred-studio: found no Python 3; install a version that README.md names, or set PYTHON to its path
exit /b 1

:launch
"%starter%" "%~dp0tools\launch.py" %*
exit /b %errorlevel%
