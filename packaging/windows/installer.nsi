; A per-user installer. It needs no administrator, and its uninstaller leaves libraries alone.
Target amd64-unicode
!include MUI2.nsh
!include WinMessages.nsh

!define FROZEN "build\windows\frozen"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Subspace"
!define COMMAND_KEY "Software\Microsoft\Windows\CurrentVersion\App Paths\subspace-gui.exe"
; Windows keeps this folder on every user's PATH, so PATH itself is never edited.
!define SHIM "$LOCALAPPDATA\Microsoft\WindowsApps\subspace-gui.cmd"

Name "Subspace"
OutFile "dist\Subspace-${VERSION}-setup.exe"
InstallDir "$LOCALAPPDATA\Programs\Subspace"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" InstallLocation
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor /SOLID lzma

!define MUI_ICON "${FROZEN}\icons\icon.ico"
!define MUI_UNICON "${FROZEN}\icons\icon.ico"
!define MUI_FINISHPAGE_RUN "$INSTDIR\Subspace.exe"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Only what was installed is deleted, in case the user has put something of theirs beside it.
!macro RemoveProgram
    ClearErrors
    Delete "$INSTDIR\Subspace.exe"
    Delete "$INSTDIR\subspace-gui.exe"
    IfErrors 0 +3
        MessageBox MB_OK|MB_ICONEXCLAMATION "Please close Subspace first." /SD IDOK
        Abort
    RMDir /r "$INSTDIR\_internal"
!macroend

Section
    IfFileExists "$INSTDIR\Uninstall.exe" 0 fresh
    !insertmacro RemoveProgram
fresh:
    SetOutPath "$INSTDIR"
    File /r "${FROZEN}\subspace-gui\*"
    WriteUninstaller "$INSTDIR\Uninstall.exe"
    CreateShortcut "$SMPROGRAMS\Subspace.lnk" "$INSTDIR\Subspace.exe"

    ; A batch file cannot hold every user's name, so it has the system spell the folder out.
    StrCpy $1 "$INSTDIR"
    StrCmp "$INSTDIR" "$LOCALAPPDATA\Programs\Subspace" 0 +2
        StrCpy $1 "%LOCALAPPDATA%\Programs\Subspace"
    CreateDirectory "$LOCALAPPDATA\Microsoft\WindowsApps"
    FileOpen $0 "${SHIM}" w
    FileWrite $0 '@"$1\subspace-gui.exe" %*$\r$\n'
    FileClose $0
    WriteRegStr HKCU "${COMMAND_KEY}" "" "$INSTDIR\subspace-gui.exe"
    WriteRegStr HKCU "Software\Classes\Applications\Subspace.exe\shell\open\command" "" '"$INSTDIR\Subspace.exe" open "%1"'
    WriteRegStr HKCU "Software\Classes\SystemFileAssociations\video\OpenWithList\Subspace.exe" "" ""
    WriteRegStr HKCU "Software\Classes\SystemFileAssociations\image\OpenWithList\Subspace.exe" "" ""

    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "Subspace"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\Subspace.exe"
    WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\Uninstall.exe"'
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
SectionEnd

Section Uninstall
    !insertmacro RemoveProgram
    Delete "$INSTDIR\Uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\Subspace.lnk"
    Delete "${SHIM}"
    DeleteRegKey HKCU "${COMMAND_KEY}"
    DeleteRegKey HKCU "Software\Classes\Applications\Subspace.exe"
    DeleteRegKey HKCU "Software\Classes\SystemFileAssociations\video\OpenWithList\Subspace.exe"
    DeleteRegKey HKCU "Software\Classes\SystemFileAssociations\image\OpenWithList\Subspace.exe"
    DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
