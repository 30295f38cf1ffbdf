#include "base/append.h"

#include "base/text.h"
#include "base/windows/system.h"
#include "base/windows/wide.h"

#include <aclapi.h>
#include <sddl.h>

#include <stdlib.h>

static wv_append failure(uint32_t error) {
    wv_append result = {.outcome = WV_APPEND_FAILED};
    wv_text_copy(result.reason, sizeof result.reason, wv_describe_error(error).text);
    return result;
}

// A junction, a symbolic link or a second name could lead SYSTEM to write anywhere.
static wv_append refuse_if(bool is_link) {
    return is_link
               ? (wv_append){WV_APPEND_FAILED, "it or its folder is a link, which is not followed"}
               : (wv_append){.outcome = WV_APPEND_DONE};
}

static wv_append inspect_file(HANDLE file, BY_HANDLE_FILE_INFORMATION *facts) {
    if (file == INVALID_HANDLE_VALUE || !GetFileInformationByHandle(file, facts)) {
        return failure(wv_last_error());
    }
    return refuse_if((facts->dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) ||
                     facts->nNumberOfLinks > 1);
}

// A folder has no second name, so this call will do. It does not ask the volume too.
static wv_append inspect_folder(HANDLE folder, FILE_BASIC_INFO *facts) {
    if (folder == INVALID_HANDLE_VALUE ||
        !GetFileInformationByHandleEx(folder, FileBasicInfo, facts, sizeof *facts)) {
        return failure(wv_last_error());
    }
    return refuse_if(facts->FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT);
}

// Without FILE_SHARE_DELETE, nobody can swap the folder while this is open.
static HANDLE open_folder(const wchar_t *path, DWORD rights) {
    return CreateFileW(path, FILE_LIST_DIRECTORY | FILE_READ_ATTRIBUTES | rights,
                       FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING,
                       FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, NULL);
}

static void close_if_open(HANDLE handle) {
    if (handle != INVALID_HANDLE_VALUE) {
        (void)CloseHandle(handle);
    }
}

static bool make_if_absent(const wchar_t *path, SECURITY_ATTRIBUTES *security) {
    return GetFileAttributesW(path) != INVALID_FILE_ATTRIBUTES ||
           CreateDirectoryW(path, security) || GetLastError() == ERROR_ALREADY_EXISTS;
}

static wv_append append_in(HANDLE folder, const wchar_t *path, const wv_append_target *target,
                           const void *bytes, size_t size) {
    HANDLE file = CreateFileW(path, FILE_APPEND_DATA | FILE_READ_ATTRIBUTES,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                              OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT, NULL);
    BY_HANDLE_FILE_INFORMATION facts = {0};
    wv_append result = inspect_file(file, &facts);
    const uint64_t file_size = ((uint64_t)facts.nFileSizeHigh << 32) | facts.nFileSizeLow;
    if (result.outcome == WV_APPEND_DONE) {
        // While it was empty, the folder could have been turned into a junction.
        result = inspect_folder(folder, &(FILE_BASIC_INFO){0});
    }
    if (result.outcome == WV_APPEND_DONE) {
        DWORD written = 0;
        if (file_size >= target->limit) {
            result.outcome = WV_APPEND_FULL;
        } else if (!WriteFile(file, bytes, (DWORD)size, &written, NULL) ||
                   (target->is_durable && !FlushFileBuffers(file))) {
            result = failure(wv_last_error());
        } else if (written != size) {
            result = failure(ERROR_DISK_FULL);
        }
    }
    close_if_open(file);
    return result;
}

wv_append wv_file_append(const wv_append_target *target, const void *bytes, size_t size) {
    wchar_t *const folder_path = wv_widen(target->folder);
    wchar_t *const path = wv_widen(target->path);
    wv_append result;
    if (!folder_path || !path) {
        result = failure(ERROR_NOT_ENOUGH_MEMORY);
    } else if (!make_if_absent(folder_path, NULL)) {
        result = failure(wv_last_error());
    } else {
        HANDLE folder = open_folder(folder_path, 0);
        result = inspect_folder(folder, &(FILE_BASIC_INFO){0});
        if (result.outcome == WV_APPEND_DONE) {
            result = append_in(folder, path, target, bytes, size);
        }
        close_if_open(folder);
    }
    free(folder_path);
    free(path);
    return result;
}

static bool is_exposing(ACCESS_ALLOWED_ACE *entry) {
    PSID account = &entry->SidStart;
    return entry->Header.AceType == ACCESS_ALLOWED_ACE_TYPE &&
           ((entry->Header.AceFlags & INHERITED_ACE) || IsWellKnownSid(account, WinWorldSid) ||
            IsWellKnownSid(account, WinBuiltinUsersSid) ||
            IsWellKnownSid(account, WinAuthenticatedUserSid));
}

// A folder that was copied or restored inherits from Program Files, which every user can read.
static uint32_t find_if_exposed(HANDLE folder, bool *is_exposed) {
    PSECURITY_DESCRIPTOR descriptor = NULL;
    ACL *list = NULL;
    const uint32_t error = GetSecurityInfo(folder, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL,
                                           NULL, &list, NULL, &descriptor);
    *is_exposed = !list;
    for (DWORD i = 0; !*is_exposed && i < list->AceCount; i++) {
        void *entry = NULL;
        *is_exposed = !GetAce(list, i, &entry) || is_exposing(entry);
    }
    (void)LocalFree(descriptor);
    return error;
}

static uint32_t replace_permissions(const wchar_t *path, PSECURITY_DESCRIPTOR wanted) {
    const SECURITY_INFORMATION part =
        DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION;
    BOOL is_present = FALSE;
    BOOL is_default = FALSE;
    ACL *list = NULL;
    HANDLE folder = open_folder(path, READ_CONTROL | WRITE_DAC);
    uint32_t error = folder != INVALID_HANDLE_VALUE &&
                             GetSecurityDescriptorDacl(wanted, &is_present, &list, &is_default)
                         ? SetSecurityInfo(folder, SE_FILE_OBJECT, part, NULL, NULL, list, NULL)
                         : wv_last_error();
    // That call reaches the files too, but under Wine it mixes the parent's entries in again.
    if (error == ERROR_SUCCESS && !SetKernelObjectSecurity(folder, part, wanted)) {
        error = wv_last_error();
    }
    close_if_open(folder);
    return error;
}

static wv_append make_private(const wchar_t *path, PSECURITY_DESCRIPTOR wanted) {
    if (!make_if_absent(path, &(SECURITY_ATTRIBUTES){sizeof(SECURITY_ATTRIBUTES), wanted, FALSE})) {
        return failure(wv_last_error());
    }
    HANDLE folder = open_folder(path, READ_CONTROL);
    FILE_BASIC_INFO facts = {0};
    wv_append result = inspect_folder(folder, &facts);
    if (result.outcome == WV_APPEND_DONE) {
        bool is_exposed = false;
        uint32_t error = facts.FileAttributes & FILE_ATTRIBUTE_DIRECTORY
                             ? find_if_exposed(folder, &is_exposed)
                             : ERROR_DIRECTORY;
        error = error == ERROR_SUCCESS && is_exposed ? replace_permissions(path, wanted) : error;
        result = error == ERROR_SUCCESS ? result : failure(error);
    }
    close_if_open(folder);
    return result;
}

wv_append wv_folder_make_private(const char *path) {
    // Nothing is inherited. SYSTEM and Administrators may do all, also to what is inside.
    static const wchar_t permissions[] = L"D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)";
    PSECURITY_DESCRIPTOR wanted = NULL;
    if (!ConvertStringSecurityDescriptorToSecurityDescriptorW(permissions, SDDL_REVISION_1, &wanted,
                                                              NULL)) {
        return failure(wv_last_error());
    }
    wchar_t *const wide = wv_widen(path);
    const wv_append result = wide ? make_private(wide, wanted) : failure(ERROR_NOT_ENOUGH_MEMORY);
    free(wide);
    (void)LocalFree(wanted);
    return result;
}
